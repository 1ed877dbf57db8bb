// Go's crypto/tls as a peer. Usage: peer client|server ADDRESS OWN-KEYS PEER-KEYS
// Either folder of keys may be "-".
package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	role, address, own, peer := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	config := &tls.Config{ServerName: "server.test", MinVersion: tls.VersionTLS13}
	if own != "-" {
		pair := must(tls.LoadX509KeyPair(own+"/chain.pem", own+"/key.pem"))
		config.Certificates = []tls.Certificate{pair}
	}
	if peer != "-" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(must(os.ReadFile(peer + "/root.pem")))
		config.ClientCAs, config.ClientAuth = config.RootCAs, tls.RequireAndVerifyClientCert
	}
	if role == "client" {
		connection := must(tls.Dial("tcp", address, config))
		must(io.WriteString(connection, "GET / HTTP/1.1\r\nHost: server.test\r\n\r\n"))
		fmt.Println(must(http.ReadResponse(bufio.NewReader(connection), nil)).Status)
		return
	}
	listener := must(tls.Listen("tcp", address, config))
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}
