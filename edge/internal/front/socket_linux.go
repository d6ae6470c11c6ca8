package front

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"atajo/internal/sys/listen"
)

// No call on these sockets blocks, so most go around the scheduler.

// tuned returns another descriptor of a listener, whose connections are announced only with
// their first bytes or after a second, send without delay, and acknowledge a request with its answer.
func tuned(tcp *net.TCPListener) (fd int, err error) {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return -1, err
	}
	fd = -1
	controlErr := raw.Control(func(original uintptr) {
		_ = unix.SetsockoptInt(int(original), unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 1) // these only save time
		_ = unix.SetsockoptInt(int(original), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
		_ = unix.SetsockoptInt(int(original), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 0)
		fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	})
	return fd, errors.Join(controlErr, err)
}

func acceptSocket(listener int) (fd int, peer netip.Addr, err error) {
	var address unix.RawSockaddrInet6 // the larger of the two
	size := uint32(unsafe.Sizeof(address))
	result, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(listener), uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size)),
		unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
	if peer = netip.AddrFrom16(address.Addr).Unmap(); address.Family == unix.AF_INET {
		peer = netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&address)).Addr)
	}
	fd, err = outcome(result, errno)
	return fd, peer, err
}

func receive(fd int, b []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), 0, 0, 0)
	return outcome(n, errno)
}

func beginsWithTLS(fd int) bool {
	const handshakeRecord = 22
	var first [1]byte
	n, _, _ := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&first)), 1, unix.MSG_PEEK, 0, 0)
	return n == 1 && first[0] == handshakeRecord
}

// send holds the bytes back for the close if closing is set.
func send(fd int, b []byte, closing bool) (int, error) {
	flags := uintptr(unix.MSG_NOSIGNAL)
	if closing {
		flags |= unix.MSG_MORE
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), flags, 0, 0)
	return outcome(n, errno)
}

func closeSocket(fd int) { _, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }

func outcome(result uintptr, errno syscall.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// resumedConn gives first what a loop had already read.
type resumedConn struct {
	net.Conn
	peer   netip.Addr // which the kernel forgets at a reset
	unread []byte
}

// resume takes a socket over from a loop, and closes it if that fails.
func resume(fd int, peer netip.Addr, unread []byte) (net.Conn, error) {
	// The rest of a request may be waiting for its first part to be acknowledged.
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1)
	file := os.NewFile(uintptr(fd), "visitor")
	defer file.Close()
	conn, err := net.FileConn(file)
	return &resumedConn{conn, peer, unread}, err
}

func (c *resumedConn) Read(b []byte) (int, error) {
	if len(c.unread) == 0 {
		c.unread = nil
		return c.Conn.Read(b)
	}
	n := copy(b, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *resumedConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.peer, 0))
}

func (c *resumedConn) CloseWrite() error { return listen.CloseWrite(c.Conn) }
