//! Each export does the same work on every call, and returns a checksum of its result.

use fastrand::Rng;
use sha2::Digest;
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;

fn checksum(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Words, of which a few are common and most are rare.
fn words() -> impl Iterator<Item = String> {
    let mut rng = Rng::with_seed(1);
    let known: Vec<String> = (0..5000).map(|_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect()).collect();
    std::iter::repeat_with(move || known[(rng.f64() * rng.f64() * rng.f64() * 5000.0) as usize].clone())
}

fn prose(count: usize) -> String {
    words().take(count).collect::<Vec<_>>().join(" ")
}

#[unsafe(no_mangle)]
extern "C" fn deflate() -> u64 {
    let text = prose(200_000);
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(text.as_bytes(), 6);
    (0..8).for_each(|_| assert_eq!(miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap(), text.as_bytes()));
    checksum(packed)
}

#[unsafe(no_mangle)]
extern "C" fn brotli() -> u64 {
    let (text, mut packed, mut unpacked) = (prose(200_000), Vec::new(), String::new());
    brotli::CompressorReader::new(text.as_bytes(), 4096, 6, 22).read_to_end(&mut packed).unwrap();
    brotli::Decompressor::new(&packed[..], 4096).read_to_string(&mut unpacked).unwrap();
    assert_eq!(unpacked, text);
    checksum(packed)
}

#[unsafe(no_mangle)]
extern "C" fn sha256() -> u64 {
    checksum((0..20).fold(sha2::Sha256::new(), |sum, byte| sum.chain_update(vec![byte; 1 << 20])).finalize())
}

#[unsafe(no_mangle)]
extern "C" fn sha3() -> u64 {
    checksum((0..20).fold(sha3::Sha3_256::new(), |sum, byte| sum.chain_update(vec![byte; 1 << 20])).finalize())
}

#[unsafe(no_mangle)]
extern "C" fn json() -> u64 {
    let record = |(id, name)| serde_json::json!({ "id": id, "name": name, "tags": [true, null, f64::from(id) / 7.0] });
    let text = serde_json::Value::from_iter((0_u32..10_000).zip(words()).map(record)).to_string();
    checksum((0..8).fold(text, |text, _| text.parse::<serde_json::Value>().unwrap().to_string()))
}

#[unsafe(no_mangle)]
extern "C" fn markdown() -> u64 {
    let marks = [("\n\n# ", "\n"), (" *", "*"), (" ", ""), (" [", "](a.html)"), ("\n- ", ""), (" `", "`"), (" ", " &")];
    let marked = words().zip(marks.iter().cycle()).map(|(word, (before, after))| format!("{before}{word}{after}"));
    let (text, mut html) = (marked.take(20_000).collect::<String>(), String::new());
    (0..16).for_each(|_| pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&text)));
    checksum(html)
}

#[unsafe(no_mangle)]
extern "C" fn regex() -> u64 {
    let text = prose(100_000);
    let count = |pattern| regex::Regex::new(pattern).unwrap().captures_iter(&text).count();
    checksum([r"\b(\w)(\w+)e\b", "[aeiou]{2}.{3,9}[xyz] ", r"(?i)(ab|cd|ef)\pL* (\pL+)", r"(\S+) (\S+)q"].map(count))
}

#[unsafe(no_mangle)]
extern "C" fn interpreter() -> u64 {
    let script = "fn fibonacci(n) { if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) } }
        let sieve = []; sieve.pad(30000, true); let primes = 0;
        for i in 2..30000 { if sieve[i] { primes += 1; for j in range(2 * i, 30000, i) { sieve[j] = false; } } }
        fibonacci(23) + primes";
    let result = rhai::Engine::new().eval::<i64>(script).unwrap();
    assert_eq!(result, 28_657 + 3245);
    checksum(result)
}

#[unsafe(no_mangle)]
extern "C" fn fourier() -> u64 {
    let transform = rustfft::FftPlanner::<f64>::new().plan_fft_forward(15_360);
    let mut signal: Vec<_> = (0..15_360).map(|index| f64::from(index).sin().into()).collect();
    (0..120).for_each(|_| transform.process(&mut signal));
    checksum(signal.iter().map(|point| point.re.to_bits()).collect::<Vec<_>>())
}

/// Bodies that attract each other.
#[unsafe(no_mangle)]
extern "C" fn gravity() -> u64 {
    let mut rng = Rng::with_seed(2);
    let (mut places, mut speeds) = ([(); 200].map(|()| [(); 3].map(|()| rng.f64())).to_vec(), vec![[0.0; 3]; 200]);
    for _ in 0..400 {
        for (speed, own) in speeds.iter_mut().zip(&places) {
            for other in &places {
                let way = [0, 1, 2].map(|axis| other[axis] - own[axis]);
                let square = way.iter().map(|part| part * part).sum::<f64>() + 0.01;
                let pull = 1e-7 / (square * square.sqrt());
                (0..3).for_each(|axis| speed[axis] += way[axis] * pull);
            }
        }
        places.as_flattened_mut().iter_mut().zip(speeds.as_flattened()).for_each(|(place, speed)| *place += speed);
    }
    checksum(places.as_flattened().iter().map(|part| part.to_bits()).collect::<Vec<_>>())
}

#[unsafe(no_mangle)]
extern "C" fn jpeg() -> u64 {
    let pixels: Vec<u8> = (0..1600 * 1200 * 3_u32).map(|index| ((index % 4800) * (index / 4800) / 500) as u8).collect();
    let mut file = Vec::new();
    jpeg_encoder::Encoder::new(&mut file, 90).encode(&pixels, 1600, 1200, jpeg_encoder::ColorType::Rgb).unwrap();
    checksum(file)
}

#[unsafe(no_mangle)]
extern "C" fn big_integers() -> u64 {
    let product: num_bigint::BigUint = (1..12_000_u32).product();
    checksum((product.sqrt().to_string(), product))
}

#[unsafe(no_mangle)]
extern "C" fn collections() -> u64 {
    let (mut counts, mut rng) = (HashMap::<_, u32>::new(), Rng::with_seed(3));
    words().take(300_000).for_each(|word| *counts.entry(word).or_default() += 1);
    let mut numbers: Vec<_> = (0..500_000).map(|_| rng.u32(..)).collect();
    let mut tree = BTreeMap::new();
    numbers[..150_000].iter().for_each(|&number| _ = tree.insert(number >> 12, number));
    numbers.sort();
    checksum((BTreeMap::from_iter(counts), tree, numbers))
}
