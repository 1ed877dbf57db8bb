// Gives CIRCL's CSIDH-512 the interface of a plug-in.
package main

import "C"

import (
	"crypto/rand"
	"unsafe"

	"github.com/cloudflare/circl/dh/csidh"
)

//export crypto_dh_keypair
func crypto_dh_keypair(pk, sk *byte) C.int {
	var public csidh.PublicKey
	var secret csidh.PrivateKey
	if csidh.GeneratePrivateKey(&secret, rand.Reader) != nil {
		return -1
	}
	csidh.GeneratePublicKey(&public, &secret, rand.Reader)
	return status(public.Export(unsafe.Slice(pk, csidh.PublicKeySize)) &&
		secret.Export(unsafe.Slice(sk, csidh.PrivateKeySize)))
}

//export crypto_dh
func crypto_dh(shared, pk, sk *byte) C.int {
	var public csidh.PublicKey
	var secret csidh.PrivateKey
	output := (*[csidh.SharedSecretSize]byte)(unsafe.Pointer(shared))
	return status(public.Import(unsafe.Slice(pk, csidh.PublicKeySize)) &&
		secret.Import(unsafe.Slice(sk, csidh.PrivateKeySize)) &&
		csidh.DeriveSecret(output, &public, &secret, rand.Reader))
}

func status(succeeded bool) C.int {
	if succeeded {
		return 0
	}
	return -1
}

func main() {}
