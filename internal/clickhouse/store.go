// Package clickhouse keeps raw events in a ClickHouse server, and reads statistics
// from them.
//
// Events arrive at least once, so no figure may depend on how often one did. An
// event's ID is in the table's sorting key, and every count reads with FINAL, which
// keeps one row for each key. Every statement is safe to repeat too, but for the one that fills a round.
//
// A sum cannot tell a repeat, so no view sums events as they arrive. One only notes that some did.
// The rollups are made in rounds, by views that are fed a settled stretch of time through
// FINAL. A report uses a round only while nothing of its time has changed, and reads
// raw events for the rest. So rollups decide how fast an answer comes, and not what it is.
//
// Statements hold only numbers and the checked name of the database: what users and
// visitors wrote travels as data. But for the rollups, they keep to the SQL
// that 18.16 and current releases share.
package clickhouse

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxConnections = 16
	connectTimeout = 10 * time.Second
	// idleTimeout is below the three seconds after which older servers hang up.
	idleTimeout = 2 * time.Second
)

// Store is a clicks.Sink for edges and a clicks.Source for core nodes. It remembers
// nothing of the server, and is safe for concurrent use.
type Store struct {
	view // of all links

	address
	password string
	// transport is used without a client, so that no redirect can take the password
	// elsewhere. For the same reason it has no proxy.
	transport *http.Transport

	roundClicks, heavyClicks uint64 // the constants, but in tests
}

// Open checks an address such as http://user@host:8123/database. It does not contact
// the server.
func Open(address, password string) (*Store, error) {
	parsed, err := parseAddress(address)
	if err != nil {
		return nil, fmt.Errorf("the address of ClickHouse %w", err)
	}
	s := &Store{address: parsed, password: password, roundClicks: roundClicks, heavyClicks: heavyClicks, transport: &http.Transport{
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxConnsPerHost:        maxConnections,
		MaxIdleConnsPerHost:    maxConnections,
		MaxResponseHeaderBytes: 1 << 20,
	}}
	s.view = view{store: s, links: always}
	return s, nil
}

// Close closes the idle connections. A call in progress ends with its context.
func (s *Store) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// address is where a server's HTTP interface is, and what to use there.
type address struct {
	origin   string // the scheme, host and port
	user     string
	database string // safe between backquotes
}

// parseAddress never quotes the text in an error: a mistyped one may hold a password.
func parseAddress(text string) (address, error) {
	const usePassword = "; give the password in ATAJO_CLICKHOUSE_PASSWORD"
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return address{}, errors.New("must be that of its HTTP interface, like http://user@host:8123/database" + usePassword)
	}
	if _, has := u.User.Password(); has || strings.Contains(u.User.Username(), ":") {
		return address{}, errors.New("must not hold a password" + usePassword)
	}
	if strings.ContainsAny(text, "?#") {
		return address{}, errors.New("must end with the database, and takes no parameters" + usePassword)
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil || port == 0 {
		return address{}, errors.New("must have a port from 1 to 65535")
	}
	database := cmp.Or(strings.TrimSuffix(strings.TrimPrefix(u.Path, "/"), "/"), "atajo")
	if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(database) {
		return address{}, errors.New("must name a database of at most 64 letters, digits, hyphens and underscores")
	}
	origin := url.URL{Scheme: u.Scheme, Host: u.Host}
	return address{origin: origin.String(), user: cmp.Or(u.User.Username(), "default"), database: database}, nil
}
