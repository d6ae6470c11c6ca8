package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"atajo/internal/admin"
)

// Repeatable is the part of a create's input that makes it safe to repeat.
type Repeatable struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"256" doc:"For 24 hours, a repeat with this key and the same body returns what the first request made"`
}

// Address is the part of an input that names a link.
type Address struct {
	Code   string `path:"code" doc:"The alias or generated code, with any / percent-encoded"`
	Domain string `query:"domain" doc:"The default domain if absent"`
}

type createInput struct {
	Repeatable
	Body admin.NewLink
}

type createOutput struct {
	Location string `header:"Location"`
	Body     admin.Link
}

type editInput struct {
	Address
	Body admin.LinkPatch
}

type deleteInput struct {
	Address
	Release bool `query:"release" doc:"Free the alias for another link. A generated code is never freed"`
}

func (a *API) registerLinks(routes huma.API) {
	const all, one = prefix + "/urls", prefix + "/urls/{code}"
	register(a, routes, huma.Operation{
		OperationID: "createLink", Summary: "Create a link", Method: http.MethodPost, Path: all,
		DefaultStatus: http.StatusCreated,
	}, a.createLink)
	register(a, routes, huma.Operation{
		OperationID: "listLinks", Summary: "List links, newest first", Method: http.MethodGet, Path: all,
	}, func(ctx context.Context, in *admin.LinkQuery) (*body[admin.LinkPage], error) {
		return reply(a.Service.List(ctx, *in))
	})
	register(a, routes, huma.Operation{
		OperationID: "getLink", Summary: "Read a link", Method: http.MethodGet, Path: one,
	}, func(ctx context.Context, in *Address) (*body[admin.Link], error) {
		return reply(a.Service.Get(ctx, in.Domain, in.Code))
	})
	register(a, routes, huma.Operation{
		OperationID: "editLink", Summary: "Change a link", Method: http.MethodPatch, Path: one,
	}, func(ctx context.Context, in *editInput) (*body[admin.Link], error) {
		return reply(a.Service.Edit(ctx, in.Domain, in.Code, in.Body))
	})
	register(a, routes, huma.Operation{
		OperationID: "deleteLink", Summary: "Delete a link", Method: http.MethodDelete, Path: one,
	}, func(ctx context.Context, in *deleteInput) (*struct{}, error) {
		return nil, a.Service.Delete(ctx, in.Domain, in.Code, in.Release)
	})
}

func (a *API) createLink(ctx context.Context, in *createInput) (*createOutput, error) {
	answers, err := a.Service.Create(ctx, callerOf(ctx), in.IdempotencyKey, []admin.NewLink{in.Body})
	if err != nil {
		return nil, err
	}
	l := answers[0].Link
	location := prefix + "/urls/" + url.PathEscape(l.Code)
	if in.Body.Domain != "" {
		location += "?domain=" + url.QueryEscape(l.Domain)
	}
	return &createOutput{Location: location, Body: l}, answers[0].Err
}
