package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"atajo/internal/admin"
	"atajo/raftnode"
)

// Health is the answer of a probe that passes.
type Health struct {
	Status string `json:"status" enum:"ok"`
}

func (a *API) registerNode(routes huma.API) {
	noKey := []map[string][]string{{}}
	register(a, routes, huma.Operation{
		OperationID: "health", Summary: "Pass while the process runs", Method: http.MethodGet, Path: "/healthz", Security: noKey,
	}, func(context.Context, *struct{}) (*body[Health], error) {
		return reply(Health{Status: "ok"}, nil)
	})
	register(a, routes, huma.Operation{
		OperationID: "ready", Summary: "Pass when writes can succeed", Method: http.MethodGet, Path: "/readyz", Security: noKey,
	}, a.ready)
	register(a, routes, huma.Operation{
		OperationID: "buildSnapshot", Summary: "Put every change so far into this node's segments",
		Method: http.MethodPost, Path: prefix + "/snapshots",
	}, a.buildSnapshot)
}

func (a *API) ready(ctx context.Context, _ *struct{}) (*body[Health], error) {
	select {
	case <-a.Started:
		return reply(Health{Status: "ok"}, a.Service.Ready(ctx))
	default:
		return nil, raftnode.ErrNoQuorum
	}
}

func (a *API) buildSnapshot(ctx context.Context, _ *struct{}) (*body[admin.Snapshot], error) {
	if err := a.Service.Node.CatchUp(ctx); err != nil {
		return nil, err
	}
	m, err := a.Publisher.Flush(ctx)
	summary := admin.Snapshot{Change: m.Flushed, Links: m.Position.Links}
	for _, segment := range slices.Concat(m.Links, m.Names) {
		summary.Bytes += segment.Size
	}
	return reply(summary, err)
}
