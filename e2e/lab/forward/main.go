// Forward joins each connection of an inherited listener, file descriptor 3, to the address in its argument.
//
// A socket stays in the network namespace that made it. So a listener made outside the lab, and this program started
// inside, are a way in that gives the lab no way out.
package main

import (
	"io"
	"log"
	"net"
	"os"
	"time"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: forward ADDRESS")
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		log.Fatal(err)
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go join(client, os.Args[1])
	}
}

func join(client net.Conn, address string) {
	defer client.Close()
	server, err := net.DialTimeout("tcp", address, 5*time.Second)
	if err != nil {
		log.Print(err)
		return
	}
	defer server.Close()

	// TLS has its own goodbye, so the end of either direction is the end of both.
	ended := make(chan struct{}, 2)
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		ended <- struct{}{}
	}
	go relay(server, client)
	go relay(client, server)
	<-ended
}
