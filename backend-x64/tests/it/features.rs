//! Feature detection. That compiled code keeps to its features is tested with the compiler's random programs.

use sargasso_backend_x64::Features;

#[cfg(target_arch = "x86_64")]
#[test]
fn detection_agrees_with_the_standard_library() {
    let has_baseline = is_x86_feature_detected!("sse4.1") && is_x86_feature_detected!("popcnt");
    let expected = Features {
        avx: is_x86_feature_detected!("avx"),
        fma: is_x86_feature_detected!("fma"),
        lzcnt: is_x86_feature_detected!("lzcnt"),
        bmi1: is_x86_feature_detected!("bmi1"),
        bmi2: is_x86_feature_detected!("bmi2"),
    };
    assert_eq!(Features::detect(), has_baseline.then_some(expected));
}

#[cfg(not(target_arch = "x86_64"))]
#[test]
fn another_processor_has_no_features() {
    assert_eq!(Features::detect(), None);
}
