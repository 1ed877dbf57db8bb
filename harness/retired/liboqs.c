/* Gives the algorithms of an old liboqs the interface of a plug-in. */
#include <oqs/oqs.h>

#define KEM(prefix, name)                                                                      \
    static OQS_KEM *prefix;                                                                    \
    __attribute__((constructor)) static void prefix##_load(void) {                             \
        prefix = OQS_KEM_new(name);                                                            \
    }                                                                                          \
    int prefix##_crypto_kem_keypair(uint8_t *pk, uint8_t *sk) {                                \
        return OQS_KEM_keypair(prefix, pk, sk);                                                \
    }                                                                                          \
    int prefix##_crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {                 \
        return OQS_KEM_encaps(prefix, ct, ss, pk);                                             \
    }                                                                                          \
    int prefix##_crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {           \
        return OQS_KEM_decaps(prefix, ss, ct, sk);                                             \
    }

#define SIGNATURE(prefix, name)                                                                \
    static OQS_SIG *prefix;                                                                    \
    __attribute__((constructor)) static void prefix##_load(void) {                             \
        prefix = OQS_SIG_new(name);                                                            \
    }                                                                                          \
    int prefix##_crypto_sign_keypair(uint8_t *pk, uint8_t *sk) {                               \
        return OQS_SIG_keypair(prefix, pk, sk);                                                \
    }                                                                                          \
    int prefix##_crypto_sign_signature(uint8_t *sig, size_t *siglen, const uint8_t *m,         \
                                       size_t mlen, const uint8_t *sk) {                       \
        return OQS_SIG_sign(prefix, sig, siglen, m, mlen, sk);                                 \
    }                                                                                          \
    int prefix##_crypto_sign_verify(const uint8_t *sig, size_t siglen, const uint8_t *m,       \
                                    size_t mlen, const uint8_t *pk) {                          \
        return OQS_SIG_verify(prefix, m, mlen, sig, siglen, pk);                               \
    }

#if ROUND == 3
KEM(sikep434, "SIKE-p434")
KEM(sikep434_compressed, "SIKE-p434-compressed")
KEM(ntruhps2048509, "NTRU-HPS-2048-509")
KEM(lightsaber, "LightSaber-KEM")
SIGNATURE(picnicl1fs, "picnic_L1_FS")
SIGNATURE(rainbow1_classic, "Rainbow-I-Classic")
SIGNATURE(rainbow1_circumzenithal, "Rainbow-I-Circumzenithal")
#else
KEM(kyber512_90s, "Kyber512-90s")
SIGNATURE(dilithium2, "DILITHIUM_2")
SIGNATURE(dilithium3, "DILITHIUM_3")
SIGNATURE(dilithium4, "DILITHIUM_4")
SIGNATURE(rainbow1a_cyclic, "Rainbow-Ia-Cyclic")
SIGNATURE(sphincs_sha256_128f_simple, "SPHINCS+-SHA256-128f-simple")
#endif
