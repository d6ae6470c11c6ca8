package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"atajo/internal/testkit/rig"
)

const (
	// coreHost is in the benchmark's own namespace, and is all that a region routes to.
	coreHost = "10.77.0.1"
	edgePort = "8080"
)

// region is a namespace for an edge or a browser, with two links to the benchmark's: a delayed one
// that leads to the core, and a direct one for visits. A delayed visit would give a
// change the time to arrive first.
type region struct {
	namespace
	directAddr, delayedAddr string // the edge's listener by each link
	wire                    []*rig.Process
}

// newRegion makes the region of a number from 1 to 255. The caller must close it.
func newRegion(number int, dir string, roundTrip time.Duration) (_ *region, err error) {
	r := &region{
		directAddr:  fmt.Sprintf("10.78.%d.2:%s", number, edgePort),
		delayedAddr: fmt.Sprintf("10.77.%d.2:%s", number, edgePort),
	}
	if r.namespace, err = newNamespace(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.close())
		}
	}()
	for _, command := range []rig.Command{
		ip("address replace %s/32 dev lo", coreHost),
		ip("link add direct%d type veth peer name direct netns %d", number, r.PID()),
		ip("address add 10.78.%d.1/24 dev direct%[1]d", number),
		ip("link set direct%d up", number),
		ip("tuntap add delayed%d mode tap", number),
		ip("address add 10.77.%d.1/24 dev delayed%[1]d", number),
		ip("link set delayed%d up", number),
		r.inside(ip("link set lo up")),
		r.inside(ip("address add 10.78.%d.2/24 dev direct", number)),
		r.inside(ip("link set direct up")),
		r.inside(ip("tuntap add delayed mode tap")),
		r.inside(ip("address add 10.77.%d.2/24 dev delayed", number)),
		r.inside(ip("link set delayed up")),
		r.inside(ip("route add %s via 10.77.%d.1", coreHost, number)),
	} {
		if err := execute(command); err != nil {
			return nil, err
		}
	}
	return r, r.joinTaps(fmt.Sprint("delayed", number), filepath.Join(dir, fmt.Sprint("wire", number)), roundTrip)
}

// joinTaps delays frames in user space, because not every kernel has netem.
func (r *region) joinTaps(tap, socket string, roundTrip time.Duration) error {
	// Both programs end with their input, and a pipe that they also hold for writing has no end.
	input := socket + ".input"
	if err := syscall.Mkfifo(input, 0o600); err != nil {
		return err
	}
	start := func(command rig.Command, ready func() error) error {
		p, err := command.Under("sh", "-c", `exec "$@" <>"$0"`, input).Start()
		if err != nil {
			return err
		}
		r.wire = append(r.wire, p)
		return p.Await(ready)
	}
	hub := rig.Command{Path: "vde_switch", Args: []string{"--hub", "--tap", tap, "--sock", socket}}
	if err := start(hub, func() error {
		_, err := os.Stat(filepath.Join(socket, "ctl"))
		return err
	}); err != nil {
		return err
	}
	filter := rig.Command{Path: "wirefilter", Args: []string{"-v", socket + ":tap://delayed", "-d", fmt.Sprint(roundTrip.Milliseconds() / 2)}}
	return start(r.inside(filter), func() error {
		// Nothing listens yet, so a refusal is the sign that frames pass both ways.
		if _, err := connectTime(r.delayedAddr); !errors.Is(err, syscall.ECONNREFUSED) {
			return errors.Join(errors.New("the delayed link is not up"), err)
		}
		return nil
	})
}

func (r *region) close() (err error) {
	for _, p := range slices.Backward(r.wire) {
		err = errors.Join(err, p.Kill())
	}
	return errors.Join(err, r.Kill())
}

// connectTime returns the milliseconds of a TCP handshake, which is one round trip.
func connectTime(addr string) (float64, error) {
	began := time.Now()
	conn, err := net.DialTimeout("tcp", addr, 5*time.Second)
	if err != nil {
		return 0, err
	}
	return millisecondsSince(began), conn.Close()
}

// leaveHostNetwork starts this program again in a new network namespace, so that
// nothing it sets up or sends can touch the host's. It returns nil only there.
func leaveHostNetwork() error {
	const variable = "BENCH_HOST_NETWORK"
	current, err := networkOf(os.Getpid())
	if err != nil {
		return err
	}
	if host := os.Getenv(variable); strings.HasPrefix(host, "net:") && host != current {
		return execute(ip("link set lo up"))
	}
	if os.Geteuid() != 0 {
		return errors.New("network namespaces need root")
	}
	// The build will have no network, so any missing modules are fetched now.
	if err := execute(rig.Command{Path: "go", Args: []string{"list", "-buildvcs=false", "-deps", "atajo"}}); err != nil {
		return err
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err = errors.Join(err, os.Setenv(variable, current)); err != nil {
		return err
	}
	return syscall.Exec(unshare, append([]string{"unshare", "--net", self}, os.Args[1:]...), os.Environ())
}

// namespace is a network namespace that a process holds open. Having no name, it
// ends with its processes, even if the benchmark is killed.
type namespace struct{ *rig.Process }

func newNamespace() (namespace, error) {
	own, err := networkOf(os.Getpid())
	if err != nil {
		return namespace{}, err
	}
	holder, err := rig.Command{Path: "unshare", Args: []string{"--net", "sleep", "infinity"}}.Start()
	if err != nil {
		return namespace{}, err
	}
	if err := holder.Await(func() error {
		network, err := networkOf(holder.PID())
		if network == own {
			return errors.New("unshare has made no namespace")
		}
		return err
	}); err != nil {
		return namespace{}, errors.Join(err, holder.Kill())
	}
	return namespace{holder}, nil
}

// inside returns the command as it runs in the namespace.
func (n namespace) inside(command rig.Command) rig.Command {
	return command.Under("nsenter", "--net", "--target", strconv.Itoa(n.PID()))
}

func networkOf(pid int) (string, error) { return os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid)) }

func ip(format string, args ...any) rig.Command {
	return rig.Command{Path: "ip", Args: strings.Fields(fmt.Sprintf(format, args...))}
}
