// Package clickhousetest runs a real ClickHouse engine on loopback, for tests.
package clickhousetest

import (
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// The only account of a Server.
const (
	User     = "atajo"
	Password = "a p@ssword: for tests"
)

// debianPath is not on the PATH of a user who is not root.
const debianPath = "/usr/sbin/clickhouse-server"

const config = `<yandex>
	<logger><level>warning</level><console>1</console></logger>
	<listen_host>%s</listen_host>
	<http_port>%s</http_port>
	<path>%[3]s/data/</path>
	<tmp_path>%[3]s/tmp/</tmp_path>
	<users_config>%[3]s/users.xml</users_config>
	<mark_cache_size>268435456</mark_cache_size>
	<!-- Far from UTC, and not by whole hours, so that SQL which relies on it fails. -->
	<timezone>Asia/Kathmandu</timezone>
</yandex>`

const users = `<yandex>
	<profiles><default/></profiles>
	<quotas><default/></quotas>
	<users><` + User + `>
		<password>` + Password + `</password>
		<networks><ip>127.0.0.1</ip></networks>
		<profile>default</profile>
		<quota>default</quota>
	</` + User + `></users>
</yandex>`

// Server has a folder and a port that outlast its process.
type Server struct {
	Addr    string
	process *rig.Process
}

//go:embed chdb.cjs
var shim []byte

// Start starts an empty server of Debian's, which is 18.16 and has no rollups. It ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	program, err := exec.LookPath("clickhouse-server")
	if err != nil {
		program = debianPath
	}
	dir := t.TempDir()
	return start(t, func(host, port string) rig.Command {
		must.Do(t, os.WriteFile(filepath.Join(dir, "users.xml"), []byte(users), 0o600))
		must.Do(t, os.WriteFile(filepath.Join(dir, "config.xml"), fmt.Appendf(nil, config, host, port, dir), 0o600))
		// A current server would put a watchdog in front of itself, and outlive Kill.
		return rig.Command{Path: program, Args: []string{"--config-file=" + filepath.Join(dir, "config.xml")}, Dir: dir, Env: []string{"CLICKHOUSE_WATCHDOG_ENABLE=0"}}
	})
}

// StartCurrent is Start for a current engine: that of the npm package chdb, behind a stand-in for the HTTP interface.
func StartCurrent(t testing.TB) *Server {
	t.Helper()
	return StartCurrentIn(t, t.TempDir())
}

// StartCurrentIn is StartCurrent with the data of a folder, which outlasts the test.
func StartCurrentIn(t testing.TB, dir string) *Server {
	t.Helper()
	packages, err := rig.NPM("chdb")
	must.Do(t, err)
	node, err := exec.LookPath("node")
	must.Do(t, err)
	return start(t, func(host, port string) rig.Command {
		script := filepath.Join(dir, "chdb.cjs")
		must.Do(t, os.WriteFile(script, shim, 0o600))
		return rig.Command{Path: node, Args: []string{script, host, port, dir, User, Password}, Dir: dir, Env: []string{"ATAJO_NPM=" + packages, "TZ=Asia/Kathmandu"}}
	})
}

func start(t testing.TB, command func(host, port string) rig.Command) *Server {
	t.Helper()
	port, err := rig.ReservePort()
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, port.Release()) })
	host, number, err := net.SplitHostPort(port.Addr)
	must.Do(t, err)
	s := &Server{Addr: port.Addr}
	s.process, err = command(host, number).Start()
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, s.Kill()) })
	must.Do(t, s.await())
	return s
}

// Address returns the value of --clickhouse for a database.
func (s *Server) Address(database string) string {
	return "http://" + User + "@" + s.Addr + "/" + database
}

// CPUTime returns how much the server has used.
func (s *Server) CPUTime() (time.Duration, error) { return s.process.CPUTime() }

// Kill ends the server without warning.
func (s *Server) Kill() error { return s.process.Kill() }

// Restart starts the server again, with its data, and waits until it answers.
func (s *Server) Restart() error {
	if err := s.process.Restart(); err != nil {
		return err
	}
	return s.await()
}

func (s *Server) await() error {
	return s.process.Await(func() error { return s.Expect("SELECT 1", "1") })
}

// Query runs a statement and returns its rows, with tabs between the values.
func (s *Server) Query(sql string) (string, error) {
	request, err := http.NewRequest(http.MethodPost, "http://"+s.Addr, strings.NewReader(sql))
	if err != nil {
		return "", err
	}
	request.SetBasicAuth(User, Password)
	client := http.Client{Timeout: rig.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", sql, body)
	}
	return strings.TrimSuffix(string(body), "\n"), err
}

// Expect returns nil if a statement gives those rows.
func (s *Server) Expect(sql, want string) error {
	got, err := s.Query(sql)
	if err == nil && got != want {
		err = fmt.Errorf("%s gives %q, want %q", sql, got, want)
	}
	return err
}
