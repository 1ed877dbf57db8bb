// A client and a server on crypto/tls, for go.yaml.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
)

func main() {
	if len(os.Args) != 6 {
		log.Fatal("usage: server ADDRESS GROUP CHAIN KEY | client ADDRESS GROUP ROOT HOST")
	}
	group := must(strconv.ParseUint(os.Args[3], 10, 16))
	config := &tls.Config{
		CurvePreferences:       []tls.CurveID{tls.CurveID(group)},
		SessionTicketsDisabled: true,
	}
	if os.Args[1] == "server" {
		config.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair(os.Args[4], os.Args[5]))}
		empty := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
		log.Fatal(http.Serve(must(tls.Listen("tcp", os.Args[2], config)), empty))
	}
	config.RootCAs, config.ServerName = x509.NewCertPool(), os.Args[5]
	config.RootCAs.AppendCertsFromPEM(must(os.ReadFile(os.Args[4])))
	connection := must(tls.Dial("tcp", os.Args[2], config))
	// The request comes on standard input.
	must(io.Copy(connection, os.Stdin))
	must(io.Copy(os.Stdout, connection))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
