package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"atajo/internal/admin"
)

// NewDomain asks to register a domain.
type NewDomain struct {
	Name string `json:"name" example:"go.example.com"`
}

// DomainList is every domain.
type DomainList struct {
	Items []admin.Domain `json:"items" nullable:"false"`
}

func (a *API) registerDomains(routes huma.API) {
	register(a, routes, huma.Operation{
		OperationID: "addDomain", Summary: "Register a domain", Method: http.MethodPost, Path: prefix + "/domains",
		DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, in *body[NewDomain]) (*body[admin.Domain], error) {
		return reply(a.Service.AddDomain(ctx, in.Body.Name))
	})
	register(a, routes, huma.Operation{
		OperationID: "removeDomain", Summary: "Stop a domain from answering", Method: http.MethodDelete, Path: prefix + "/domains/{name}",
	}, func(ctx context.Context, in *nameInput) (*struct{}, error) {
		return nil, a.Service.RemoveDomain(ctx, in.Name)
	})
	register(a, routes, huma.Operation{
		OperationID: "renewCertificate", Summary: "Replace a domain's certificate and key", Method: http.MethodPost,
		Path: prefix + "/domains/{name}/renew", DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, in *nameInput) (*struct{}, error) {
		return nil, a.Service.RenewCertificate(ctx, in.Name)
	})
	register(a, routes, huma.Operation{
		OperationID: "listDomains", Summary: "List the domains", Method: http.MethodGet, Path: prefix + "/domains",
	}, func(ctx context.Context, _ *struct{}) (*body[DomainList], error) {
		domains, err := a.Service.Domains(ctx)
		return reply(DomainList{Items: domains}, err)
	})
}
