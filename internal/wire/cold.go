package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"atajo/snapshot"
)

// The routes for an edge that does not hold every link, or loads them from the link store.
const (
	PathRecords = "/v1/records" // POST a RecordQuery: the Record
	PathReaches = "/v1/reaches" // POST a Point: null if the feed can go on from there
)

// RecordQuery asks for a record as an edge's segment has it. It names no bytes, so any node can answer
// from its rows, whatever segments it has built or retired.
type RecordQuery struct {
	ID      uint64 `json:"id"`
	At      Point  `json:"at"`      // of the edge, whose overlay does not have the record
	Through uint64 `json:"through"` // of the segment
}

// Record fails with [ErrDiverged] for a record that the node's history cannot give.
func (c *Client) Record(ctx context.Context, query RecordQuery) (Record, error) {
	return ask[Record](ctx, c, http.MethodPost, PathRecords, query)
}

// Reaches fails as Feed would.
func (c *Client) Reaches(ctx context.Context, after Point) error {
	return c.call(ctx, http.MethodPost, PathReaches, after, &struct{}{})
}

// Record asks each node in turn until one answers. An error has the reasons of them all.
func (c *Cores) Record(ctx context.Context, query RecordQuery) (Record, error) {
	var reasons error
	return onAny(c, func(client *Client) (Record, error) {
		record, err := client.Record(ctx, query)
		if err != nil {
			reasons = errors.Join(reasons, err)
			return record, reasons
		}
		return record, nil
	})
}

// Reaches asks the current node.
func (c *Cores) Reaches(ctx context.Context, after Point) error {
	return c.client(c.turn.Load()).Reaches(ctx, after)
}

// ClusterPrefix begins the names of a cluster's objects in a link store.
func ClusterPrefix(cluster snapshot.Cluster) string { return cluster.String() + "/" }

// ObjectName returns the name of a snapshot's file in a link store.
func ObjectName(origin snapshot.Origin, file string) string {
	return fmt.Sprintf("%s%d/%s", ClusterPrefix(origin.Cluster), origin.Epoch, file)
}

// ReadManifest reads a manifest of bounded size, and closes its stream.
func ReadManifest(stream io.ReadCloser) (snapshot.Manifest, error) {
	defer stream.Close()
	b, err := io.ReadAll(io.LimitReader(stream, maxMessage))
	if err != nil {
		return snapshot.Manifest{}, err
	}
	return snapshot.ParseManifest(b)
}
