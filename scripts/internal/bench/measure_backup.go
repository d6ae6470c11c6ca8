package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"filippo.io/age"

	"atajo/internal/sys/ctxsync"
	"atajo/internal/testkit/rig"
)

const backupWriters = 8

// loneServer lays out an "atajo serve". The caller must close the cluster.
func (b *bench) loneServer(flags ...string) (*rig.Cluster, *rig.Node, error) {
	c, err := b.layOut(1, 0)
	if err != nil {
		return nil, nil, err
	}
	n := c.Cores[0]
	n.Visitor.Addr, err = c.Address()
	n.Command = b.binary.Command("serve", "--data", n.Data, "--api-listen", n.Admin.Addr, "--listen", n.Visitor.Addr).WithArgs(flags...).WithEnv("ATAJO_ADMIN_KEY=" + rig.AdminKey)
	return c, n, err
}

// measureDiskLoss kills a server under load, deletes its folder and restores it, again and again from one place.
func measureDiskLoss(ctx context.Context, b *bench) ([]figure, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	place, key := filepath.Join(b.dir, "backup"), "ATAJO_BACKUP_KEY="+identity.String()
	c, n, err := b.loneServer("--backup-to", place)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	n.Command = n.Command.WithEnv(key)
	if err := c.Start(); err != nil {
		return nil, err
	}
	var seconds, writes []float64
	issued, total := map[string]bool{}, 0
	for range b.faults {
		made, killed, err := writeUntilKilled(ctx, n)
		if err = cmp.Or(err, os.RemoveAll(n.Data)); err != nil {
			return nil, err
		}
		if err := errors.Join(execute(b.binary.Command("restore", "--from", place, "--data", n.Data).WithEnv(key)), c.Start()); err != nil {
			return nil, err
		}
		if err := execute(b.binary.Command("cluster", "confirm", "--yes", "--data", n.Data)); err != nil {
			return nil, err
		}
		export, err := n.Admin.Do(http.MethodGet, "/api/v1/export", nil)
		if err != nil || export.Status != http.StatusOK {
			return nil, fmt.Errorf("the export answers %d: %w", export.Status, err)
		}
		kept := map[string]bool{}
		for _, field := range bytes.FieldsFunc(export.Body, func(r rune) bool { return r == ',' || r == '"' }) {
			kept[string(field)] = true
		}
		lost, oldest := 0, killed
		for _, w := range made {
			if issued[w.slug] = true; !kept[w.location] {
				if lost++; w.at.Before(oldest) {
					oldest = w.at
				}
			}
		}
		seconds, writes, total = append(seconds, killed.Sub(oldest).Seconds()), append(writes, float64(lost)), total+len(made)
	}
	return []figure{
		{name: "seconds of writes lost with the disk, at worst", value: slices.Max(seconds), decimals: 2, target: atMost(5), note: fmt.Sprintf("median %.2f, in %d runs", quantile(seconds, 0.5), len(seconds))},
		{name: "writes lost, at worst", value: slices.Max(writes), note: fmt.Sprintf("of %d a run", total/len(writes))},
		{name: "codes issued twice", value: float64(total - len(issued)), target: none(), note: fmt.Sprint("of ", total)},
	}, nil
}

// acknowledged is a link whose 201 has arrived.
type acknowledged struct {
	slug, location string
	at             time.Time
}

func writeUntilKilled(ctx context.Context, n *rig.Node) (_ []acknowledged, killed time.Time, err error) {
	writers, closeWriters := clientsOf(slices.Repeat([]*rig.Node{n}, backupWriters), apiClient)
	defer closeWriters()
	made := make([][]acknowledged, len(writers))
	together(append(writers, nil), func(i int, api *client) error {
		if api == nil {
			ctxsync.Sleep(ctx, 3*time.Second+rand.N(2*time.Second))
			killed, err = time.Now(), cmp.Or(n.Kill(), ctx.Err())
			return nil
		}
		for {
			location := newDestination()
			slug, failure := api.create("", location)
			if failure != nil {
				return failure
			}
			made[i] = append(made[i], acknowledged{slug, location, time.Now()})
		}
	})
	return slices.Concat(made...), killed, err
}

// measureDeadStore has servers take turns at single creates: one without a backup, one whose
// store takes connections and never answers, one whose store refuses them, and one with a folder.
func measureDeadStore(ctx context.Context, b *bench) ([]figure, error) {
	silent, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer silent.Close()
	closed, err := b.address()
	if err != nil {
		return nil, err
	}
	inS3 := func(address string) []string {
		return []string{"--backup-to", "s3://backups", "--backup-endpoint", "http://" + address}
	}
	names := []string{"no backup", "a silent store", "a store that refuses", "a folder"}
	var servers []*rig.Node
	for _, flags := range [][]string{nil, inS3(silent.Addr().String()), inS3(closed), {"--backup-to", filepath.Join(b.dir, "live-backup")}} {
		c, n, err := b.loneServer(flags...)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		n.Command = n.Command.WithEnv("ATAJO_BACKUP_ACCESS_KEY=a", "ATAJO_BACKUP_SECRET_KEY=b")
		if err := c.Start(); err != nil {
			return nil, err
		}
		servers = append(servers, n)
	}
	clients, closeClients := clientsOf(servers, apiClient)
	defer closeClients()
	requests := make([]tally, len(servers))
	for began := time.Now(); time.Since(began) < 20*time.Second && ctx.Err() == nil; {
		for _, i := range rand.Perm(len(clients)) {
			requests[i].count(func() error { return new(links).create(clients[i]) })
		}
	}
	var figures []figure
	for i, name := range names {
		took := requests[i].milliseconds
		figures, err = append(figures, figure{
			name: "median create with " + name + ", × none", value: quantile(took, 0.5) / quantile(requests[0].milliseconds, 0.5), decimals: 2,
			note: fmt.Sprintf("%.2f ms; 99th percentile %.2f ms, of %d", quantile(took, 0.5), quantile(took, 0.99), len(took)),
		}), cmp.Or(err, requests[i].firstFailure)
	}
	return figures, cmp.Or(err, ctx.Err())
}
