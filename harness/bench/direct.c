/* Times liboqs's or OpenSSL's own calls, with none of pqshake's code around them.
 * Usage: direct liboqs|openssl kem|signature NAME SECONDS. Prints microseconds by operation. */
#include <openssl/evp.h>
#include <oqs/oqs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double budget;
static uint8_t pk[1 << 22], sk[1 << 22], out[1 << 17], secret[256], message[130];
static size_t length, secret_length;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define TIME(operation, succeeds)                                                                  \
    do {                                                                                           \
        if (!(succeeds)) exit(1);                                                                  \
        long count = 0;                                                                            \
        double start = now(), spent;                                                               \
        do {                                                                                       \
            for (long batch = count / 8 + 1; batch--; count++)                                     \
                if (!(succeeds)) exit(1);                                                          \
        } while ((spent = now() - start) < budget);                                                \
        printf("%s %f\n", operation, 1e6 * spent / count);                                         \
    } while (0)

static uint8_t *new_message(void) {
    static long number;
    number++;
    return memcpy(message, &number, sizeof number);
}

static void liboqs_kem(const char *name) {
    OQS_KEM *kem = OQS_KEM_new(name);
    TIME("keygen", !OQS_KEM_keypair(kem, pk, sk));
    TIME("encapsulate", !OQS_KEM_encaps(kem, out, secret, pk));
    TIME("decapsulate", !OQS_KEM_decaps(kem, secret, out, sk));
}

static void liboqs_signature(const char *name) {
    OQS_SIG *scheme = OQS_SIG_new(name);
    TIME("keygen", !OQS_SIG_keypair(scheme, pk, sk));
    TIME("sign", !OQS_SIG_sign(scheme, out, &length, new_message(), sizeof message, sk));
    TIME("verify", !OQS_SIG_verify(scheme, message, sizeof message, out, length, pk));
}

static EVP_PKEY *key;

static int generate(const char *name) {
    EVP_PKEY_free(key);
    return (key = EVP_PKEY_Q_keygen(NULL, NULL, name)) != NULL;
}

/* Each operation has a context of its own, as it has in libssl. */
static int exchange(int encapsulates) {
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(NULL, key, NULL);
    secret_length = sizeof secret;
    if (encapsulates) length = sizeof out;
    int done = encapsulates
                   ? EVP_PKEY_encapsulate_init(context, NULL) > 0 &&
                         EVP_PKEY_encapsulate(context, out, &length, secret, &secret_length) > 0
                   : EVP_PKEY_decapsulate_init(context, NULL) > 0 &&
                         EVP_PKEY_decapsulate(context, secret, &secret_length, out, length) > 0;
    EVP_PKEY_CTX_free(context);
    return done;
}

static int authenticate(int signs) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (signs) length = sizeof out;
    int done = signs ? EVP_DigestSignInit(context, NULL, NULL, NULL, key) > 0 &&
                           EVP_DigestSign(context, out, &length, new_message(), sizeof message) > 0
                     : EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) > 0 &&
                           EVP_DigestVerify(context, out, length, message, sizeof message) > 0;
    EVP_MD_CTX_free(context);
    return done;
}

int main(int count, char **arguments) {
    if (count != 5) return 2;
    const char *name = arguments[3];
    int is_kem = !strcmp(arguments[2], "kem");
    budget = atof(arguments[4]);
    if (!strcmp(arguments[1], "liboqs")) {
        OQS_init();
        (is_kem ? liboqs_kem : liboqs_signature)(name);
        return 0;
    }
    TIME("keygen", generate(name));
    TIME(is_kem ? "encapsulate" : "sign", (is_kem ? exchange : authenticate)(1));
    TIME(is_kem ? "decapsulate" : "verify", (is_kem ? exchange : authenticate)(0));
}
