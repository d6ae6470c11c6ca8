package server

import (
	"net"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// batchSize is the most packets in one system call.
const batchSize = 64

// mmsghdr is Linux's struct of that name.
type mmsghdr struct {
	header unix.Msghdr
	size   uint32
}

// slot is the memory of one query and its reply.
type slot struct {
	from     unix.RawSockaddrInet6 // or the shorter RawSockaddrInet4
	control  [controlSize]byte
	query    [maxUDP]byte
	reply    [2 * maxUDP]byte
	in, back unix.Iovec
}

// answerPackets reads and writes in batches until the socket is closed.
//
// The calls cannot block, so they are made without telling the scheduler. A batch
// takes long enough for it to start another thread otherwise, as it does under
// x/net's ReadBatch and WriteBatch, and that costs more than the answers.
func (s *Server) answerPackets(conn *net.UDPConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var x exchange
	var received int
	slots, queries, replies := make([]slot, batchSize), make([]mmsghdr, batchSize), make([]mmsghdr, 0, batchSize)
	receive := func(fd uintptr) bool {
		n, errno := transfer(unix.SYS_RECVMMSG, fd, queries)
		received = n
		return errno != unix.EAGAIN
	}
	send := func(fd uintptr) bool {
		for rest := replies; len(rest) > 0; {
			n, _ := transfer(unix.SYS_SENDMMSG, fd, rest)
			rest = rest[max(n, 1):] // one that cannot be sent is skipped; its resolver asks again
		}
		return true
	}
	for received = batchSize; ; {
		for i := range received {
			queries[i].header = slots[i].header(&slots[i].in, slots[i].query[:], slots[i].control[:])
		}
		if err := raw.Read(receive); err != nil {
			return err
		}
		replies = replies[:0]
		for i, q := range queries[:received] {
			at := &slots[i]
			if reply := s.respond(&x, at.query[:q.size], at.reply[:], at.sender(), true); reply != nil {
				header := at.header(&at.back, reply, sourceOption(at.control[:q.header.Controllen]))
				header.Namelen = q.header.Namelen
				replies = append(replies, mmsghdr{header: header})
			}
		}
		if err := raw.Write(send); err != nil {
			return err
		}
	}
}

func transfer(call, fd uintptr, messages []mmsghdr) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&messages[0])), uintptr(len(messages)), unix.MSG_DONTWAIT, 0, 0)
	return max(int(n), 0), errno
}

func (s *slot) header(vector *unix.Iovec, data, control []byte) unix.Msghdr {
	vector.Base = &data[0]
	vector.SetLen(len(data))
	h := unix.Msghdr{Name: (*byte)(unsafe.Pointer(&s.from)), Namelen: unix.SizeofSockaddrInet6, Iov: vector, Iovlen: 1}
	if len(control) > 0 {
		h.Control = &control[0]
		h.SetControllen(len(control))
	}
	return h
}

func (s *slot) sender() netip.Addr {
	if s.from.Family == unix.AF_INET {
		return netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&s.from)).Addr)
	}
	return netip.AddrFrom16(s.from.Addr)
}
