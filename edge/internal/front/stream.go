package front

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/quic-go/qpack"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/quic-go/quicvarint"

	"atajo/edge/internal/visit"
	"atajo/internal/sys/listen"
)

const (
	// streamCost is about what a request takes besides its head.
	streamCost = 4 << 10

	dataFrame, headersFrame = 0, 1
)

// serveStream answers a request of HTTP/3. As over TCP, a plain GET or HEAD takes a fast path, and the library has the rest.
func (q *quicServer) serveStream(c *quicConn, conn *http3.RawServerConn, stream *quic.Stream) {
	_ = stream.SetDeadline(time.Now().Add(listen.HeadTimeout))
	if !c.account.charge(streamCost) {
		reset(stream)
		return
	}
	defer c.account.refund(streamCost)
	start, length := peekHead(stream)
	if !c.account.charge(length) {
		reset(stream)
		return
	}
	defer c.account.refund(length)
	// Peeking frees none of the connection's window, so several streams that did it could wait for each other for good.
	if length <= readBytes && c.peeking.TryLock() {
		var r request
		frame := make([]byte, start+length)
		n, _ := stream.Peek(frame)
		if c.peeking.Unlock(); n == len(frame) && r.decode(frame[start:]) {
			q.answerStream(c, stream, &r)
			return
		}
	}
	conn.HandleRequestStream(stream)
}

func reset(stream *quic.Stream) {
	stream.CancelRead(quic.StreamErrorCode(http3.ErrCodeExcessiveLoad))
	stream.CancelWrite(quic.StreamErrorCode(http3.ErrCodeExcessiveLoad))
}

// peekHead returns where a request's head begins, and its length. If the stream begins with
// anything else, that is the most that the library would set aside for a head.
func peekHead(stream *quic.Stream) (start, length int) {
	var frame [1 + 8]byte
	if n, _ := stream.Peek(frame[:2]); n == 2 && frame[0] == headersFrame {
		start, _ = stream.Peek(frame[:1+1<<(frame[1]>>6)])
		if announced, _, err := quicvarint.Parse(frame[1:max(start, 1)]); err == nil {
			return start, int(min(announced, listen.MaxHead))
		}
	}
	return 0, listen.MaxHead
}

// decode is parse for a head in QPACK.
func (r *request) decode(head []byte) (ok bool) {
	pseudo := map[string]string{}
	var regular bool
	for size, next := 0, qpack.NewDecoder().Decode(head); ; {
		field, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		line := append(append(append(make([]byte, 0, len(field.Name)+len(field.Value)+2), field.Name...), field.Value...), "\r\n"...)
		text, rest, ok := cutLine(line)
		if size += len(line); err != nil || !ok || len(rest) > 0 || size > readBytes {
			return false
		}
		switch name, value := text[:len(field.Name)], text[len(field.Name):]; field.Name {
		case ":method", ":scheme", ":authority", ":path":
			if _, repeated := pseudo[field.Name]; repeated || regular {
				return false
			}
			pseudo[field.Name] = field.Value
		case "", "host", "connection", "keep-alive", "proxy-connection", "te", "upgrade":
			return false
		default:
			if regular = true; nameLength(name) < len(name) || strings.ToLower(field.Name) != field.Name || !r.parseField(name, value) {
				return false
			}
		}
	}
	method := pseudo[":method"]
	r.host = []byte(pseudo[":authority"])
	return (method == http.MethodGet || method == http.MethodHead) && pseudo[":scheme"] == "https" && plainHost(r.host) &&
		r.parseLine([]byte(method+" "+pseudo[":path"]+" HTTP/1.1"))
}

func (q *quicServer) answerStream(c *quicConn, stream *quic.Stream, r *request) {
	v := new(visit.Visit)
	peer, _ := c.quic.RemoteAddr().(*net.UDPAddr)
	q.describePlain(v, r, peer.AddrPort().Addr(), time.Now())
	v.Secure = true
	if !q.decideOnceReal(v, &c.visitor) || !c.account.charge(v.Size()) {
		reset(stream)
		return
	}
	defer c.account.refund(v.Size())
	_ = stream.SetWriteDeadline(time.Now().Add(listen.HeadTimeout))
	if _, err := stream.Write(encodeAnswer(&v.Answer, r.head)); err != nil {
		reset(stream)
		return
	}
	_ = stream.Close()
	// Reading up to the end, which has nearly always come with the head, spares a frame that asks the visitor to stop.
	_ = stream.SetReadDeadline(time.Now().Add(drainGrace))
	_, _ = io.CopyN(io.Discard, stream, 2*readBytes)
	stream.CancelRead(quic.StreamErrorCode(http3.ErrCodeNoError))
}

func encodeAnswer(a *visit.Answer, head bool) []byte {
	var fields bytes.Buffer
	encoder := qpack.NewEncoder(&fields)
	add := func(name, value string) { _ = encoder.WriteField(qpack.HeaderField{Name: name, Value: value}) } // a Buffer takes all
	add(":status", strconv.Itoa(a.Status))
	for name, value := range a.Fields() {
		add(strings.ToLower(name), value)
	}
	add("date", time.Now().UTC().Format(http.TimeFormat))
	add("content-length", strconv.Itoa(len(a.Body)))
	out := append(quicvarint.Append([]byte{headersFrame}, uint64(fields.Len())), fields.Bytes()...)
	if head || len(a.Body) == 0 {
		return out
	}
	return append(quicvarint.Append(append(out, dataFrame), uint64(len(a.Body))), a.Body...)
}
