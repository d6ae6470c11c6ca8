package server

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxTCPConns = 4096
	tcpTimeout  = 10 * time.Second // for each query and its reply
	maxTCPQuery = 4096
)

// ServeTCP answers on a listener until ctx ends, and closes it.
func (s *Server) ServeTCP(ctx context.Context, listener net.Listener) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	places := make(chan struct{}, maxTCPConns)
	for {
		conn, err := listener.Accept()
		switch {
		case err != nil && ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		case err != nil:
			time.Sleep(100 * time.Millisecond) // most likely the process is out of descriptors, which passes
			continue
		}
		select {
		case places <- struct{}{}:
			conns.Go(func() {
				defer func() { <-places }()
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				s.converse(conn)
			})
		default:
			_ = conn.Close()
		}
	}
}

func (s *Server) converse(conn net.Conn) {
	defer conn.Close()
	var x exchange
	from, _ := conn.RemoteAddr().(*net.TCPAddr)
	for conn.SetDeadline(time.Now().Add(tcpTimeout)) == nil {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil || size > maxTCPQuery {
			return
		}
		packet := make([]byte, size)
		if _, err := io.ReadFull(conn, packet); err != nil {
			return
		}
		reply := s.respond(&x, packet, nil, from.AddrPort().Addr(), false)
		if reply == nil {
			return
		}
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}
