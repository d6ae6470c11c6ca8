package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/internal/testkit/rig"
)

const connections = 64

// load is a crowd that visits one server, and checks every answer.
type load struct {
	*crowd
	address string
	once    bool // a connection for each request
}

func (l load) at(address string) load {
	l.address = address
	return l
}

// caller is one of a load's visitors.
type caller struct {
	load
	conn    net.Conn
	request []byte
	answer  [32 << 10]byte
}

// run visits as fast as the answers come, and returns how many it has had.
func (l load) run(length time.Duration) (int, error) {
	var visits atomic.Int64
	end := time.Now().Add(length)
	err := l.each(func(c *caller) error {
		for ; time.Now().Before(end); visits.Add(1) {
			if err := c.visit(); err != nil {
				return err
			}
		}
		return nil
	})
	return int(visits.Load()), err
}

// pace visits at a fixed rate, whatever the answers do, until done reports true. It returns
// the milliseconds of each visit, from when it was due.
func (l load) pace(perSecond int, done func() bool) (waits []float64, err error) {
	due := make(chan time.Time, 10*perSecond)
	var mu sync.Mutex
	var failed atomic.Bool
	var pacer sync.WaitGroup
	defer pacer.Wait()
	pacer.Go(func() {
		defer close(due)
		// The first moments leave time to connect.
		began, sent := time.Now().Add(100*time.Millisecond), 0
		for tick := time.Duration(0); !done() && !failed.Load(); tick += time.Millisecond {
			time.Sleep(time.Until(began.Add(tick)))
			for ; sent < int(tick.Seconds()*float64(perSecond)); sent++ {
				select {
				case due <- began.Add(tick):
				default:
					failed.Store(true)
				}
			}
		}
	})
	err = l.each(func(c *caller) (err error) {
		var own []float64
		for at := range due {
			if err = c.visit(); err != nil {
				failed.Store(true)
				break
			}
			own = append(own, millisecondsSince(at))
		}
		mu.Lock()
		defer mu.Unlock()
		waits = append(waits, own...)
		return err
	})
	if err == nil && failed.Load() {
		err = fmt.Errorf("the answers fell ten seconds behind %d visits a second", perSecond)
	}
	return waits, err
}

func (l load) each(work func(*caller) error) error {
	var callers errgroup.Group
	for range connections {
		callers.Go(func() error {
			c := &caller{load: l}
			defer c.hangUp()
			if !l.once {
				if err := c.dial(); err != nil {
					return err
				}
			}
			return work(c)
		})
	}
	return callers.Wait()
}

func (c *caller) dial() (err error) {
	if c.conn, err = (&net.Dialer{KeepAlive: -1}).Dial("tcp", c.address); err != nil {
		return err
	}
	return c.conn.SetDeadline(time.Now().Add(4 * rig.Patience))
}

func (c *caller) hangUp() {
	if c.conn != nil {
		_, c.conn = c.conn.Close(), nil
	}
}

func (c *caller) visit() (err error) {
	if c.once {
		if err := c.dial(); err != nil {
			return err
		}
		defer c.hangUp()
	}
	var location string
	c.request, location = c.appendVisit(c.request[:0], c.once)
	if _, err := c.conn.Write(c.request); err != nil {
		return err
	}
	// On a connection of its own the server closes first, as it does for browsers that ask it to.
	size := 0
	for err == nil && (c.once || !whole(c.answer[:size])) {
		var n int
		n, err = c.conn.Read(c.answer[size:])
		size += n
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if answer := c.answer[:size]; !whole(answer) || !bytes.HasPrefix(answer, []byte("HTTP/1.1 302 ")) || string(field(answer, "\r\nLocation: ")) != location {
		return fmt.Errorf("%.20q got %.300q, not a redirect to %q", c.request, answer, location)
	}
	return nil
}

func whole(answer []byte) bool {
	head, body, found := bytes.Cut(answer, []byte("\r\n\r\n"))
	length, _ := strconv.Atoi(string(field(head, "\r\nContent-Length: ")))
	return found && len(body) >= length
}

func field(head []byte, start string) []byte {
	_, value, _ := bytes.Cut(head, []byte(start))
	value, _, _ = bytes.Cut(value, []byte("\r\n"))
	return value
}
