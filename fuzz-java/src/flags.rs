//! The flags of the JVM under test.

use fastrand::Rng;

const ALWAYS: &[&str] = &[
    "-Xbatch",
    "-Xmx128m",
    "-XX:-DontCompileHugeMethods",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=dontinline,Fuzz*::opaque*",
    "-XX:CompileCommand=dontinline,Fuzz*::test",
    // The program's methods reach the top tier within one round. The JDK's keep their thresholds, to save time.
    "-XX:CompileCommand=CompileThresholdScaling,Fuzz*::*,0.03",
    "-Dsargasso.Verify=true",
    "-Dsargasso.CheckAllocation=true",
    "-Dsargasso.Statistics=true",
];

const COLLECTORS: &[&str] = &["-XX:+UseG1GC", "-XX:+UseZGC", "-XX:+UseSerialGC", "-XX:+UseParallelGC"];

/// Flags that one run in so many gets.
const SOMETIMES: &[(u32, &str)] = &[
    (4, "-XX:+UseCompactObjectHeaders"),
    (4, "-XX:-UseCompressedOops"),
    (6, "-XX:-TieredCompilation"),
    // Frequent collections.
    (3, "-Xmn2m"),
    // Entries into running loops.
    (5, "-XX:Tier4BackEdgeThreshold=2000"),
    // Profiles of more than two receivers.
    (3, "-XX:TypeProfileWidth=5"),
];

const STRESSES: &[&str] = &["guards", "registers", "inlining", "phases"];

/// The flags for a seed. Leaving out the stress options changes no other.
pub fn flags(seed: u64, may_stress: bool) -> Vec<String> {
    let mut rng = Rng::with_seed(!seed);
    let collector = rng.choice(COLLECTORS);
    let occasional = SOMETIMES.iter().filter(|(cases, _)| rng.u32(..cases) == 0).map(|(_, flag)| flag);
    let mut flags: Vec<_> = ALWAYS.iter().chain(collector).chain(occasional).map(|&flag| flag.to_owned()).collect();
    if may_stress && rng.bool() {
        let subset = rng.u32(1..1 << STRESSES.len());
        let chosen: Vec<_> = (0..).zip(STRESSES).filter(|(bit, _)| subset >> bit & 1 == 1).map(|(_, &it)| it).collect();
        flags.push(format!("-Dsargasso.Stress={}", chosen.join(",")));
        flags.push(format!("-Dsargasso.StressSeed={}", rng.u32(..1_000_000)));
    }
    flags
}
