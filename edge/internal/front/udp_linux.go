package front

import (
	"encoding/binary"
	"net"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

// quietUDP is a socket whose calls, which cannot block, go around the scheduler. An ordinary call
// wakes the runtime's monitor thread whenever the edge has been idle, at a twentieth of a click's cost.
type quietUDP struct {
	*net.UDPConn
	raw syscall.RawConn
}

func quieten(conn net.PacketConn) net.PacketConn {
	if udp, ok := conn.(*net.UDPConn); ok {
		if raw, err := udp.SyscallConn(); err == nil {
			return quietUDP{udp, raw}
		}
	}
	return conn
}

// ReadBatch is what quic-go reads with. It gives one packet.
func (c quietUDP) ReadBatch(messages []ipv4.Message, _ int) (int, error) {
	m := &messages[0]
	var from unix.RawSockaddrInet6 // or the shorter RawSockaddrInet4
	header := newMsghdr(&from, m.Buffers[0], m.OOB)
	n, err := transfer(c.raw.Read, unix.SYS_RECVMSG, "recvmsg", &header)
	if err != nil {
		return 0, err
	}
	sender := &net.UDPAddr{IP: from.Addr[:], Port: int(binary.BigEndian.Uint16(portOf(&from)))}
	if from.Family == unix.AF_INET {
		sender.IP = (*unix.RawSockaddrInet4)(unsafe.Pointer(&from)).Addr[:]
	} else if from.Scope_id != 0 {
		sender.Zone = strconv.Itoa(int(from.Scope_id))
	}
	m.N, m.NN, m.Addr = n, int(header.Controllen), sender
	return 1, nil
}

// WriteMsgUDP takes an address as ReadBatch has given it, whose length tells the socket's family.
func (c quietUDP) WriteMsgUDP(b, control []byte, to *net.UDPAddr) (n, controlSent int, err error) {
	if to.Zone != "" {
		return c.UDPConn.WriteMsgUDP(b, control, to)
	}
	address := unix.RawSockaddrInet6{Family: unix.AF_INET6}
	binary.BigEndian.PutUint16(portOf(&address), uint16(to.Port))
	if len(to.IP) == net.IPv4len {
		address.Family, (*unix.RawSockaddrInet4)(unsafe.Pointer(&address)).Addr = unix.AF_INET, [4]byte(to.IP)
	} else {
		address.Addr = [16]byte(to.IP)
	}
	header := newMsghdr(&address, b, control)
	n, err = transfer(c.raw.Write, unix.SYS_SENDMSG, "sendmsg", &header)
	return n, len(control), err
}

func portOf(address *unix.RawSockaddrInet6) []byte {
	return (*[2]byte)(unsafe.Pointer(&address.Port))[:]
}

func newMsghdr(address *unix.RawSockaddrInet6, data, control []byte) unix.Msghdr {
	vector := &unix.Iovec{Base: unsafe.SliceData(data)}
	vector.SetLen(len(data))
	header := unix.Msghdr{Name: (*byte)(unsafe.Pointer(address)), Namelen: unix.SizeofSockaddrInet6, Iov: vector, Iovlen: 1, Control: unsafe.SliceData(control)}
	header.SetControllen(len(control))
	return header
}

// transfer makes a call once the socket is ready for it. quic-go tells its errors by the call's name.
func transfer(whenReady func(func(uintptr) bool) error, call uintptr, name string, header *unix.Msghdr) (n int, err error) {
	waitErr := whenReady(func(fd uintptr) bool {
		result, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(header)), unix.MSG_DONTWAIT)
		n, err = outcome(result, errno)
		return errno != unix.EAGAIN
	})
	if waitErr != nil {
		return 0, waitErr
	}
	return n, os.NewSyscallError(name, err)
}
