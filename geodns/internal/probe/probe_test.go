package probe

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"atajo/geodns/internal/steer"
	"atajo/internal/wire"
)

// fleet is edges behind pipes, so that a probe's timeout runs on the test's clock.
type fleet struct {
	*Prober
	listings []wire.Listing
	drained  []string
	replies  map[string]string
}

func newFleet(names ...string) *fleet {
	f := &fleet{Prober: New(slog.New(slog.DiscardHandler)), replies: map[string]string{}}
	for _, name := range names {
		f.listings = append(f.listings, wire.Listing{Name: name, Site: wire.Site{HealthURL: "http://" + name + "/.health"}})
	}
	f.client.DialContext = func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			if request, err := http.ReadRequest(bufio.NewReader(server)); err == nil && f.replies[request.Host] != hang {
				fmt.Fprint(server, "HTTP/1.0 ", f.replies[request.Host])
				_ = server.Close()
			}
		}()
		return client, nil
	}
	return f
}

const hang = "hang"

func at(change int) string { return in(1, change) }

func in(epoch, change int) string {
	return fmt.Sprintf("200 OK\r\n\r\n{\"status\":\"ok\",\"change\":%d,\"epoch\":\"%d\"}", change, epoch)
}

// round returns a letter for each edge: up, down or withdrawn.
func (f *fleet) round(t *testing.T, replies ...string) (letters string) {
	for i, reply := range replies {
		f.replies[f.listings[i].Name] = reply
	}
	f.Round(t.Context(), f.listings)
	synctest.Wait()
	for _, e := range f.Judge(f.listings, f.drained) {
		switch {
		case e.Health == steer.Healthy:
			letters += "u"
		case e.Withdrawn:
			letters += "w"
		default:
			letters += "d"
		}
	}
	return letters
}

func TestHysteresis(t *testing.T) {
	replies := map[rune]string{
		'+': at(1), '5': "503 No\r\n\r\n{}", 'h': hang, 'x': "200 OK\r\n\r\n<html>", 'r': "302 Found\r\nLocation: /\r\n\r\n{}",
		's': "503 No\r\n\r\n{\"status\":\"draining\"}",
	}
	for results, want := range map[string]string{
		"+55+55+": "uuuuuuu", "+5hx++": "uuuddu", "+rrr+5+5++": "uuuddddddu", "5+": "du", "+s++": "uwwu",
	} {
		synctest.Test(t, func(t *testing.T) {
			f, got := newFleet("a"), ""
			for _, result := range results {
				got += f.round(t, replies[result])
			}
			if got != want {
				t.Errorf("%s: got %s, want %s", results, got, want)
			}
		})
	}
}

func TestLagIsJudgedAgainstTheFreshestEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet("fresh", "trailing", "stuck", "foreign")
		var got string
		for i := range lagRounds + 1 {
			got += f.round(t, at(100*(i+2)), at(100*i), at(200), in(2, 1e9))
		}
		if want := strings.Repeat("uuud", lagRounds) + "uudd"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		f.drained = []string{"fresh"}
		if got := f.round(t, at(2000), at(2000), at(2000), in(2, 1e9)); got != "wuud" {
			t.Errorf("after catching up and a drain: got %s", got)
		}
	})
}

func TestAnswersFollowTheHistoryOfMostEdges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet("a", "b", "c", "d")
		old, restored := in(1, 900), in(2, 5)
		for range lagRounds {
			f.round(t, old, old, old, old)
		}
		for moved, want := range []string{"uuuu", "duuu", "dduu", "uuud", "uuuu"} {
			replies := append(slices.Repeat([]string{restored}, moved), slices.Repeat([]string{old}, 4-moved)...)
			if got := f.round(t, replies...); got != want || f.AllFollow(2) != (moved == 4) {
				t.Errorf("with %d edges moved: got %s, want %s; all follow: %t", moved, got, want, f.AllFollow(2))
			}
		}
	})
}
