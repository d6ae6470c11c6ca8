package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"atajo/internal/admin"
	"atajo/internal/sys/disk"
)

// localAccess lets commands reach the server whose data folder they can read. The
// key is made anew at each start, so the admin key itself is never stored.
type localAccess struct {
	Format int    `json:"format"`
	API    string `json:"api"`
	Key    string `json:"key"`
	// Dashboard is --dashboard-url, for the doctor.
	Dashboard string `json:"dashboard,omitempty"`
}

const localAccessFile = "local-access.json"

func (a localAccess) write(data string) error {
	a.Format = 1
	return disk.WriteJSON(filepath.Join(data, localAccessFile), a)
}

// readLocalAccess returns nothing where no server's file can be read.
func readLocalAccess(data string) (a localAccess) {
	if disk.ReadJSON(filepath.Join(data, localAccessFile), &a) != nil {
		return localAccess{}
	}
	return a
}

// clientFlags are those of every command that calls the admin API.
type clientFlags struct {
	API  string `placeholder:"URL" help:"Address of the admin API, whose key is in ATAJO_KEY (default: the server of the data folder)."`
	JSON bool   `conflicts:"csv" help:"Print JSON."`
	dataFlag

	preferLocal bool // the data folder's key beats ATAJO_KEY
}

// call sends a request and decodes the answer into reply, if that is not nil.
func (f clientFlags) call(ctx context.Context, method, path string, message, reply any) error {
	response, err := f.send(ctx, method, path, message)
	if err != nil {
		return err
	}
	return readReply(response, reply)
}

// printReply sends a request and prints the answer, as JSON or for people.
func printReply[T any](ctx context.Context, c console, f clientFlags, method, path string, message any, forPeople func(io.Writer, T)) error {
	var reply T
	if err := f.call(ctx, method, path, message, &reply); err != nil {
		return err
	}
	return c.print(f.JSON, reply, func(w io.Writer) { forPeople(w, reply) })
}

// readReply decodes a response into reply, if that is not nil, and closes it.
func readReply(response *http.Response, reply any) error {
	defer response.Body.Close()
	if reply == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		return fmt.Errorf("%s does not answer as Atajo's admin API does: %w", response.Request.URL.Host, err)
	}
	return nil
}

// send returns a successful response, whose body the caller closes.
func (f clientFlags) send(ctx context.Context, method, path string, message any) (_ *http.Response, err error) {
	var body []byte
	if message != nil {
		if body, err = json.Marshal(message); err != nil {
			return nil, err
		}
	}
	return f.sendBody(ctx, method, path, bytes.NewReader(body))
}

func (f clientFlags) sendBody(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	local := readLocalAccess(f.Data)
	api, key, err := f.access(local)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, api+"/api/v1"+path, body)
	if err != nil {
		return nil, fmt.Errorf("--api: %w", err)
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	request.Header.Set("Content-Type", "application/json")
	if request.GetBody == nil { // a stream, in whose middle a refusal would only be a broken pipe
		request.Header.Set("Content-Type", "application/octet-stream")
		request.Header.Set("Expect", "100-continue")
	}
	// Following a redirect from the visitors' port would fetch a destination.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if key == local.Key && api == local.API {
		// The certificate names the server's public host, not the address in its own folder.
		client.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ExpectContinueTimeout: time.Second}
	}
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf(`nothing answers at %s; start "atajo serve", or set ATAJO_API to its admin address`, api)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", api, failure.Err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, refusal(response, api, key, local)
	}
	return response, nil
}

// access returns the API's address and a key. The local key goes only to the
// server that made it. Another server may be asked with none, for it may allow that.
func (f clientFlags) access(local localAccess) (api, key string, err error) {
	api = strings.TrimRight(cmp.Or(f.API, local.API, "http://127.0.0.1:8081"), "/")
	api = strings.TrimSuffix(api, "/api/v1")
	if !strings.Contains(api, "://") {
		api = "http://" + api
	}
	if f.preferLocal && api == local.API {
		return api, local.Key, nil
	}
	if key, err = secret("ATAJO_KEY"); err != nil || key != "" {
		return api, key, err
	}
	if api == local.API {
		return api, local.Key, nil
	}
	if f.API != "" {
		return api, "", nil
	}
	return "", "", fmt.Errorf(`no server is running on the data folder %s; start "atajo serve", give its folder with --data, or set ATAJO_API and ATAJO_KEY`, f.Data)
}

var errNoKey = errors.New("set ATAJO_KEY")

// refusal says why the API refused a request with a key, and what to do about it.
func refusal(response *http.Response, api, key string, local localAccess) error {
	var problem struct {
		Detail string
		Errors []struct{ Message string }
	}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("%s answers %s; is that the address of --api-listen?", api, response.Status)
	}
	wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	switch unauthorized := response.StatusCode == http.StatusUnauthorized; {
	case unauthorized && key == "":
		return fmt.Errorf("%w to a key for %s", errNoKey, api)
	case unauthorized && api == local.API && key != local.Key:
		return fmt.Errorf("%s; check ATAJO_KEY, or unset it to use the data folder's own key", problem.Detail)
	case unauthorized:
		return fmt.Errorf("%s: %s; check ATAJO_KEY", api, problem.Detail)
	case response.StatusCode == http.StatusTooManyRequests && wait > 0:
		return fmt.Errorf("%s; try again in %s", problem.Detail, time.Duration(wait)*time.Second)
	case len(problem.Errors) == 1:
		return fieldError{problem.Detail, problem.Errors[0].Message}
	}
	return errors.New(problem.Detail)
}

// fieldError is the refusal of one field. Its detail begins with the API's name for that.
type fieldError struct{ detail, cause string }

func (e fieldError) Error() string { return e.detail }

// about names a refused field by the file or URL that it held.
func about(subject string, err error) error {
	if refused, ok := errors.AsType[fieldError](err); ok {
		return fmt.Errorf("%s: %s", subject, refused.cause)
	}
	return err
}

// given returns a field of a patch that is absent if its flag is.
func given[T any](flag *T) admin.Optional[T] {
	return admin.Optional[T]{Present: flag != nil, Value: flag}
}

// valueOf returns the zero value for a field that is absent.
func valueOf[T any](field admin.Optional[T]) (value T) {
	if field.Value != nil {
		value = *field.Value
	}
	return value
}
