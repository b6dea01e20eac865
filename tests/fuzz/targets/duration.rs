#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| gang_fuzz::duration(text));
