package clickhouse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"atajo/internal/clicks"
)

const (
	// requestTimeout bounds one statement, with the reading of its reply.
	requestTimeout = 2 * time.Minute
	// longTimeout bounds one that makes rollups.
	longTimeout = time.Hour
	// statementRoom is how much more than a statement the server may parse, which an INSERT's rows need.
	statementRoom = 1 << 20
	// spillBytes is the memory past which the server groups and sorts on its disk.
	spillBytes = 512 << 20
	// maxMessage is how much of a server's message goes into an error.
	maxMessage = 512
)

// The codes of the server's exceptions that the store can mend.
const (
	noSuchColumn      = 16
	unknownIdentifier = 47
	unknownTable      = 60
	syntaxError       = 62
	unknownDatabase   = 81
	accessDenied      = 497
)

// statement is one request to the server.
type statement struct {
	sql     string
	rows    []byte // of an INSERT, gzipped
	outside bool   // the database, which need not exist then
	long    bool   // it may take longTimeout
	once    bool   // it is not safe to repeat
}

// refusal is a reply other than success.
type refusal struct {
	status  int
	code    int // of the exception, or 0 if the message has none
	message string
}

func (r refusal) Error() string { return fmt.Sprintf("status %d: %s", r.status, r.message) }

// codeOf returns the code of the server's exception in an error, or 0.
func codeOf(err error) int {
	refused, _ := errors.AsType[refusal](err)
	return refused.code
}

func (s *Store) unavailable(cause error) error {
	return fmt.Errorf("%w: ClickHouse at %s: %w", clicks.ErrUnavailable, s.origin, cause)
}

// exec runs a statement that has no result.
func (s *Store) exec(ctx context.Context, st statement) error {
	return s.post(ctx, st, func(body io.Reader) error {
		switch text, err := s.message(body); {
		case err != nil:
			return s.unavailable(err)
		case text != "":
			return s.unavailable(fmt.Errorf("unexpected reply: %s", text))
		}
		return nil
	})
}

// post sends a statement and gives read the body of a successful reply.
func (s *Store) post(ctx context.Context, st statement, read func(io.Reader) error) error {
	timeout := requestTimeout
	if st.long {
		timeout = longTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := s.request(ctx, st)
	if err != nil {
		return s.unavailable(err)
	}
	reply, err := s.transport.RoundTrip(request)
	if err != nil {
		return s.unavailable(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusOK {
		return read(reply.Body)
	}
	refused := refusal{status: reply.StatusCode}
	refused.message, _ = s.message(reply.Body) // the status is reason enough
	// A current server wraps the message in the format that the statement asked for.
	if match := regexp.MustCompile(`Code: (\d+)`).FindStringSubmatch(refused.message); match != nil {
		refused.code, _ = strconv.Atoi(match[1])
	}
	if code, err := strconv.Atoi(reply.Header.Get("X-ClickHouse-Exception-Code")); err == nil {
		refused.code = code
	}
	return s.unavailable(refused)
}

func (s *Store) request(ctx context.Context, st statement) (*http.Request, error) {
	deadline, _ := ctx.Deadline()
	// A server refuses a setting that it does not know, so all of these are in 18.16.
	parameters := url.Values{
		// The server does not notice that a client has given up.
		"max_execution_time": {strconv.Itoa(max(int(time.Until(deadline).Seconds()), 0) + 1)},
		// The status then tells of a failure at any point of the statement.
		"wait_end_of_query":                       {"1"},
		"max_query_size":                          {strconv.Itoa(len(st.sql) + statementRoom)},
		"max_bytes_before_external_group_by":      {strconv.Itoa(spillBytes)},
		"max_bytes_before_external_sort":          {strconv.Itoa(spillBytes)},
		"output_format_json_quote_64bit_integers": {"0"},
	}
	if !st.outside {
		parameters.Set("database", s.database)
	}
	body := []byte(st.sql)
	if st.rows != nil {
		parameters.Set("query", st.sql)
		body = st.rows
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.origin+"/?"+parameters.Encode(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(s.user, s.password)
	if !st.once {
		// This lets the transport try again when a kept connection closes, though the statement may have run.
		request.Header["Idempotency-Key"] = nil
	}
	if st.rows != nil {
		request.Header.Set("Content-Encoding", "gzip")
	}
	return request, nil
}

// message returns the start of what a server says, fit for a line of a log.
func (s *Store) message(body io.Reader) (string, error) {
	// Reading further keeps the cut from hiding a password from the search.
	raw, err := io.ReadAll(io.LimitReader(body, int64(16*(maxMessage+len(s.password)))))
	text := string(raw)
	if s.password != "" {
		text = strings.ReplaceAll(text, s.password, "***")
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), maxMessage)], "?")), " "), err
}
