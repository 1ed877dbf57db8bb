fn main() {
    // OpenSSL is built with zlib, for certificate compression.
    println!("cargo::rustc-link-lib=z");
}
