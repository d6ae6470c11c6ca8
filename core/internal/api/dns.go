package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"atajo/internal/admin"
)

type explainInput struct {
	IP string `query:"ip" required:"true" doc:"A visitor's address or subnet"`
}

func (a *API) registerDNS(routes huma.API) {
	const drain = prefix + "/cluster/edges/{name}/drain"
	register(a, routes, huma.Operation{
		OperationID: "explainDNS", Summary: "Ask each responder where it would send an address",
		Method: http.MethodGet, Path: prefix + "/dns/explain",
	}, func(ctx context.Context, in *explainInput) (*body[admin.Explanations], error) {
		return reply(a.Service.Explain(ctx, in.IP))
	})
	register(a, routes, huma.Operation{
		OperationID: "drainEdge", Summary: "Take an edge out of DNS", Method: http.MethodPost, Path: drain,
	}, func(ctx context.Context, in *nameInput) (*struct{}, error) {
		return nil, a.Service.Drain(ctx, in.Name, true)
	})
	register(a, routes, huma.Operation{
		OperationID: "undrainEdge", Summary: "Put an edge back into DNS", Method: http.MethodDelete, Path: drain,
	}, func(ctx context.Context, in *nameInput) (*struct{}, error) {
		return nil, a.Service.Drain(ctx, in.Name, false)
	})
}
