package front

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"atajo/internal/sys/listen"
	"atajo/internal/sys/proxy"
)

const (
	// sweepInterval is how late a loop can notice that a connection's time is up.
	sweepInterval = time.Second
	// yieldInterval is within the 10 ms after which the runtime takes a goroutine for a hog. Its monitor thread
	// would then take the loop's processor away, and wake fifty times in a row to look for more.
	yieldInterval = 7 * time.Millisecond
)

// loop runs the fast path for many connections without a goroutine for each, which
// saves a system call on a request and several on a connection. It waits for nothing
// but epoll, and a mapped page that the kernel has dropped. A request that may wait gets a goroutine, which gives the connection
// back. Whatever else is out of the ordinary goes to the portable path for good.
type loop struct {
	*Server
	ctx    context.Context
	config *tls.Config
	away   sync.WaitGroup // the goroutines

	epoll         int
	alarm         int // an eventfd that ends the sleep when ctx does
	plain, secure port
	stopped       bool // the ports are closed

	// These are reused from round to round.
	state         connState
	round         []exchange
	inbox, outbox []byte
	shaking       []socket // those in a handshake that have more to read
	spare         []*handshaker

	mu      sync.Mutex
	sockets map[int32]socket // those that epoll watches; nil once the loop has ended
	gained  bool             // it has gained one since it last went to the back of the listener's queue
}

// port is a loop's descriptor of a listener, or -1.
type port struct {
	fd    int
	adopt func(net.Conn) net.Conn // what the listener would have done to a connection
}

// socket is a connection between two requests.
type socket struct {
	fd       int
	peer     netip.Addr
	session  *session // nil without TLS
	deadline time.Time
	watched  bool
	answered bool
}

// startLoops serves the TCP listeners with loops, and returns those that it leaves to the portable path. A loop
// keeps its processor while it sleeps, so one is left for the goroutines.
func (s *Server) startLoops(ctx context.Context, group *errgroup.Group) (plain, secure net.Listener) {
	plainTCP, adoptPlain, plain := unwrap(s.ports.Plain)
	secureTCP, adoptSecure, secure := unwrap(s.ports.TLS)
	if plainTCP == nil && secureTCP == nil {
		return plain, secure
	}
	config := newLoopConfig(&s.ports)
	for range max(1, runtime.GOMAXPROCS(0)-1) {
		l := &loop{Server: s, ctx: ctx, config: config, plain: port{-1, adoptPlain}, secure: port{-1, adoptSecure}, sockets: map[int32]socket{}}
		l.state.visit.Impatient = true
		err := l.prepare(plainTCP, secureTCP)
		group.Go(func() error {
			if err != nil {
				return fmt.Errorf("listen for visitors: %w", err)
			}
			return l.run()
		})
	}
	// The loops have descriptors of their own, and Go's poller would wake for each visitor too.
	_, _ = plainTCP.Close(), secureTCP.Close() // nil is no fault
	return plain, secure
}

// unwrap returns a listener either as tcp or as other.
func unwrap(listener net.Listener) (tcp *net.TCPListener, adopt func(net.Conn) net.Conn, other net.Listener) {
	inner, adopt := proxy.Unwrap(listener)
	if tcp, ok := inner.(*net.TCPListener); ok {
		return tcp, adopt, nil
	}
	return nil, nil, listener
}

func (l *loop) prepare(plain, secure *net.TCPListener) (err error) {
	var errs [5]error
	if plain != nil {
		l.plain.fd, errs[3] = tuned(plain)
	}
	if secure != nil {
		l.secure.fd, errs[4] = tuned(secure)
	}
	l.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	l.alarm, errs[1] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	errs[2] = l.watch(l.alarm, unix.EPOLLONESHOT)
	if err = cmp.Or(errs[:]...); err != nil {
		l.end()
	}
	return err
}

func (l *loop) run() error {
	defer l.away.Wait()
	defer l.end()
	rung := make(chan struct{})
	disarm := context.AfterFunc(l.ctx, func() {
		defer close(rung)
		_, _ = unix.Write(l.alarm, binary.NativeEndian.AppendUint64(nil, 1))
	})
	defer func() {
		if !disarm() {
			<-rung
		}
	}()
	events := make([]unix.EpollEvent, 128)
	var due, yielded time.Time
	for now := time.Now(); ; {
		if now.Sub(yielded) > yieldInterval {
			yielded = now
			runtime.Gosched()
		}
		if stopping := l.ctx.Err() != nil; !now.Before(due) || stopping && !l.stopped {
			if due = now.Add(sweepInterval); stopping {
				due = now.Add(drainGrace / 4)
			}
			if l.sweep(now, stopping) == 0 && stopping {
				return nil
			}
		}
		n, err := unix.EpollWait(l.epoll, events, int(due.Sub(now).Milliseconds())+1)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("wait for visitors: %w", err)
		}
		now = time.Now()
		l.handle(events[:max(n, 0)], now)
	}
}

// handle serves the open connections first, and then gives handshakes a slice of time.
func (l *loop) handle(events []unix.EpollEvent, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A busy loop passes over all its sockets between two rounds, and must not starve the new.
	arrivals, hellos := 1+len(events)/4, false
	l.shaking = l.shaking[:0]
	for _, event := range events {
		// A descriptor that is closed here has no event further on.
		switch s, found := l.sockets[event.Fd]; {
		case found && s.session != nil && s.session.handshaker != nil:
			l.shaking = append(l.shaking, s)
		case found:
			l.read(s)
		case int(event.Fd) == l.secure.fd:
			hellos = true
		case int(event.Fd) == l.plain.fd:
			for range arrivals {
				if !l.acceptOne(l.plain, now, l.read) {
					break
				}
			}
		}
	}
	l.answer(now)
	if hellos || len(l.shaking) > 0 {
		for i, began := 0, time.Now(); i < len(l.shaking) && (i == 0 || time.Since(began) < handshakeSlice); i++ {
			l.continueHandshake(l.shaking[i]) // epoll tells of the others again
		}
		clear(l.shaking)
		l.answer(time.Now())
		for began := time.Now(); hellos && arrivals > 0; arrivals-- {
			hellos = l.acceptOne(l.secure, now, l.beginHandshake) && time.Since(began) < handshakeSlice
		}
		l.answer(time.Now())
	}
	if l.gained && !l.stopped {
		l.requeue()
	}
}

// answer decides all that has been read, and then writes. Our code and the kernel's each stay in the
// processor's caches that way.
func (l *loop) answer(now time.Time) {
	draining := l.ctx.Err() != nil
	for i := range l.round {
		x := &l.round[i]
		l.decide(&l.state, x, now, draining)
		l.outbox = append(l.outbox, x.unsent...)
		x.unsent = l.outbox[len(l.outbox)-len(x.unsent):]
	}
	for _, x := range l.round {
		switch x.write(); {
		case x.finished():
			l.drop(x.socket)
		case x.idle():
			l.keep(x.socket)
		default:
			l.offload(x)
		}
	}
	clear(l.round)
	l.round, l.inbox, l.outbox = l.round[:0], l.inbox[:0], l.outbox[:0]
}

// sweep closes the connections whose time is up, and returns how many are left.
func (l *loop) sweep(now time.Time, stopping bool) (open int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !stopping {
		l.requeue()
	} else {
		l.closePorts()
	}
	for fd, s := range l.sockets {
		if grace := now.Add(drainGrace); stopping && s.deadline.After(grace) {
			s.deadline = grace
			l.sockets[fd] = s
		} else if s.deadline.Before(now) {
			l.drop(s)
		}
	}
	return len(l.sockets)
}

func (l *loop) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.sockets { // there are some only after an error
		l.drop(s)
	}
	for _, h := range l.spare {
		h.stop()
	}
	l.sockets = nil
	l.closePorts()
	_, _ = unix.Close(l.epoll), unix.Close(l.alarm)
}

func (l *loop) closePorts() {
	l.stopped = true
	for _, p := range []*port{&l.plain, &l.secure} {
		if p.fd >= 0 {
			l.unwatch(p.fd)
			_, p.fd = unix.Close(p.fd), -1
		}
	}
}

// requeue watches the listeners from the back of their queues. The kernel wakes the first loop
// that is idle, which would otherwise get every connection that stays open.
func (l *loop) requeue() {
	l.gained = false
	for _, p := range [...]port{l.plain, l.secure} {
		if p.fd >= 0 {
			l.unwatch(p.fd)
			if err := l.watch(p.fd, unix.EPOLLEXCLUSIVE); err != nil {
				l.logError(err)
			}
		}
	}
}

func (l *loop) watch(fd int, flags uint32) error {
	return unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | flags, Fd: int32(fd)})
}

func (l *loop) unwatch(fd int) { _ = unix.EpollCtl(l.epoll, unix.EPOLL_CTL_DEL, fd, nil) }

// acceptOne takes one connection, if there is one. A quiet loop leaves it to epoll to tell of the
// next: an accept that finds none costs nearly as much as one that does.
func (l *loop) acceptOne(from port, now time.Time, begin func(socket)) (found bool) {
	fd, peer, err := acceptSocket(from.fd)
	switch {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.ECONNABORTED):
	case err != nil: // most likely a want of descriptors; it is watched again within a sweep
		l.logError(err)
		l.unwatch(from.fd)
	case l.admit():
		begin(socket{fd: fd, peer: peer, deadline: now.Add(listen.HeadTimeout)})
	default:
		closeSocket(fd)
	}
	return err == nil
}

// read adds to the round what has arrived on a socket.
func (l *loop) read(s socket) {
	l.inbox = slices.Grow(l.inbox, readBytes)
	room := l.inbox[len(l.inbox):][:readBytes]
	if s.session != nil {
		l.readTLS(s, room)
		return
	}
	switch n, err := receive(s.fd, room); {
	case errors.Is(err, syscall.EAGAIN):
		l.keep(s)
	case err != nil || n == 0:
		l.drop(s)
	default:
		l.add(exchange{socket: s, unread: room[:n], brimming: n == readBytes})
	}
}

func (l *loop) add(x exchange) {
	l.inbox, l.round = l.inbox[:len(l.inbox)+len(x.unread)], append(l.round, x)
}

func (l *loop) keep(s socket) {
	if !s.watched {
		if l.watch(s.fd, 0) != nil {
			l.drop(s)
			return
		}
		s.watched, l.gained = true, l.gained || s.session == nil // a browser's will not stay busy
	}
	l.sockets[int32(s.fd)] = s
}

func (l *loop) forget(s socket) {
	if s.watched {
		l.unwatch(s.fd) // closing would not, while a child that is being started has a copy
		delete(l.sockets, int32(s.fd))
	}
}

func (l *loop) drop(s socket) {
	l.forget(s)
	l.abandon(s.session)
	l.open.Add(-1)
	closeSocket(s.fd)
}
