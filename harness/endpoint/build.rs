fn main() {
    // Plug-ins take their randomness from the program that loads them.
    for symbol in ["randombytes", "PQCLEAN_randombytes"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--undefined={symbol}");
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={symbol}");
    }
}
