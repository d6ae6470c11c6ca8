package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"atajo/internal/admin"
	"atajo/internal/testkit/corpus"
	"atajo/internal/testkit/rig"
)

// catalog is the links that a load can ask for, packed so that a hundred million fit.
type catalog struct {
	entries   []catalogEntry
	locations []string
}

type catalogEntry struct {
	slug     [8]byte // padded with zeros
	location uint32
}

func (c *catalog) link(i int) (slug []byte, location string) {
	e := &c.entries[i]
	return bytes.TrimRight(e.slug[:], "\x00"), c.locations[e.location]
}

// newCatalog returns one with room for so many links, which lead to the real URLs in turn.
func (b *bench) newCatalog(room int) *catalog {
	c := &catalog{entries: make([]catalogEntry, 0, room)}
	for _, url := range b.urls {
		c.locations = append(c.locations, rig.Location(url))
	}
	return c
}

func (c *catalog) set(i int, slug string) {
	c.entries[i] = catalogEntry{location: uint32(i % len(c.locations))}
	copy(c.entries[i].slug[:], slug)
}

// grow makes links through the batch route until there are so many, a tenth with aliases.
func (c *catalog) grow(api rig.Admin, urls []string, links int) error {
	from := len(c.entries)
	c.entries = c.entries[:links]
	var clients errgroup.Group
	clients.SetLimit(3)
	var failed atomic.Bool
	for ; from < links && !failed.Load(); from += admin.MaxBatchItems {
		first, batch := from, make([]admin.NewLink, min(admin.MaxBatchItems, links-from))
		clients.Go(func() error {
			for i := range batch {
				if batch[i].LongURL = urls[(first+i)%len(urls)]; (first+i)%100 < 10 {
					batch[i].CustomAlias = madeUpAlias(first + i)
				}
			}
			slugs, err := api.Load(batch)
			for i, slug := range slugs {
				c.set(first+i, slug)
			}
			if err != nil {
				failed.Store(true)
				return fmt.Errorf("at link %d: %w", first, err)
			}
			return nil
		})
	}
	return clients.Wait()
}

// madeUpAlias returns the nth of aliases that come in no order, as people's do, and differ in more than letter case.
func madeUpAlias(n int) string {
	const count, stride = 36 * 36 * 36 * 36 * 36 * 36 * 36, 9_876_543_211 // these have no common factor
	return fmt.Sprintf("%08s", strconv.FormatUint(uint64(n)*stride%count, 36))
}

// tryFirst returns nil if a server redirects the first link.
func (c *catalog) tryFirst(address string) error {
	slug, location := c.link(0)
	return rig.Visitor{Addr: address}.Expect([]string{string(slug)}, []string{location})
}

// browserFields is what a browser sends with every visit, besides what crowd varies.
const browserFields = "Host: s.example\r\n" +
	"Sec-Ch-Ua: \"Chromium\";v=\"140\", \"Not=A?Brand\";v=\"24\"\r\nSec-Ch-Ua-Mobile: ?0\r\nSec-Ch-Ua-Platform: \"Windows\"\r\n" +
	"Upgrade-Insecure-Requests: 1\r\nAccept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8\r\n" +
	"Sec-Fetch-Site: cross-site\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-User: ?1\r\nSec-Fetch-Dest: document\r\n" +
	"Accept-Encoding: gzip, deflate, br, zstd\r\nAccept-Language: en-GB,en;q=0.9,es;q=0.8\r\n"

// crowd makes the requests of real user agents, each from a random public address, and half
// of them with one of 2,000 referrers.
type crowd struct {
	*catalog
	// pick chooses one of so many links.
	pick      func(links int) int
	agents    []string
	referrers []string
}

func uniform(links int) int { return rand.IntN(links) }

// skewed sends 80% of the visits to every fifth link.
func skewed(links int) int {
	busy := 5 * rand.IntN(links/5)
	if rand.IntN(5) > 0 {
		return busy
	}
	return busy + 1 + rand.IntN(4)
}

func newCrowd(links *catalog, pick func(int) int) (*crowd, error) {
	c := &crowd{catalog: links, pick: pick}
	for i := range 4096 { // a referrer's share falls with its rank
		c.referrers = append(c.referrers, "", fmt.Sprintf("Referer: https://www.site%.0f.example/\r\n", math.Pow(2000, float64(i)/4096)))
	}
	table, err := os.ReadFile(filepath.Join(os.Getenv(corpus.Variable), "user-agents.tsv"))
	_, rows, _ := strings.Cut(string(table), "\n")
	for row := range strings.Lines(rows) {
		c.agents = append(c.agents, strings.TrimSpace(row[strings.LastIndexByte(row, '\t')+1:]))
	}
	return c, err
}

// appendVisit returns a request, and where its answer must lead.
func (c *crowd) appendVisit(b []byte, last bool) (request []byte, location string) {
	slug, location := c.link(c.pick(len(c.entries)))
	b = append(append(append(append(b, "GET /"...), slug...), " HTTP/1.1\r\n"+browserFields+"User-Agent: "...), c.agents[rand.IntN(len(c.agents))]...)
	b = append(append(append(b, "\r\n"...), c.referrers[rand.IntN(len(c.referrers))]...), "X-Forwarded-For: "...)
	if b = publicAddress().AppendTo(b); last {
		return append(b, "\r\nConnection: close\r\n\r\n"...), location
	}
	return append(b, "\r\nConnection: keep-alive\r\n\r\n"...), location
}

// publicAddress is only ever text in a request.
func publicAddress() netip.Addr {
	for {
		bits := rand.Uint32()
		address := netip.AddrFrom4([4]byte{byte(1 + bits>>24%223), byte(bits >> 16), byte(bits >> 8), byte(bits)})
		if address.IsGlobalUnicast() && !address.IsPrivate() {
			return address
		}
	}
}
