package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"atajo/core/internal/service"
	"atajo/internal/admin"
)

// concurrentBatches bounds the memory that the bodies of batches take.
const concurrentBatches = 8

// Batch is the body of a batch. The name appears in the OpenAPI description.
type Batch struct {
	Items batchItems `json:"items"`
}

// BatchReply answers for every item of a batch, in order.
type BatchReply struct {
	Items []batchAnswer `json:"items" nullable:"false"`
}

type batchInput struct {
	Repeatable
	Body Batch
}

type batchOutput struct {
	RetryAfter string `header:"Retry-After" doc:"Set when an item is worth repeating later"`
	Body       BatchReply
}

func (a *API) batchRoute() route {
	r := op("POST /batch", "createLinks", "Create up to 1,000 links").atOnce(concurrentBatches)
	r.MaxBodyBytes, r.SkipValidateBody = admin.MaxBatchBody, true // which would refuse the whole batch for one item
	// A key that the operation would refuse must not hold a turn while it sends its body.
	r.Middlewares = slices.Insert(r.Middlewares, 0, func(ctx huma.Context, next func(huma.Context)) {
		if err := principalOf(ctx.Context()).Require(service.Write); err != nil {
			_, w := humago.Unwrap(ctx)
			a.fail(w, err)
			return
		}
		next(ctx)
	})
	return r
}

func (a *API) createLinks(ctx context.Context, in *batchInput) (*batchOutput, error) {
	items := in.Body.Items
	if items.malformed == nil {
		return nil, &service.FieldError{Field: "items", Err: errors.New("is required")}
	}
	answers, err := a.Links.CreateMany(ctx, principalOf(ctx), in.IdempotencyKey, items.links)
	if err != nil {
		return nil, err
	}
	var retryAfter string
	shown := make([]batchAnswer, len(answers))
	for i := range answers {
		if err := cmp.Or(items.malformed[i], answers[i].Err); err != nil {
			problem, header := a.problem(err)
			shown[i].Error, retryAfter = &problem.ErrorModel, cmp.Or(retryAfter, header.Get("Retry-After"))
		} else {
			shown[i].Link = &answers[i].Link
		}
	}
	return &batchOutput{RetryAfter: retryAfter, Body: BatchReply{Items: shown}}, nil
}

// batchItems decodes each item on its own. One that is malformed keeps its place
// as an empty request, which the service refuses.
type batchItems struct {
	links     []admin.NewLink
	malformed map[int]error
}

func (items *batchItems) UnmarshalJSON(b []byte) error {
	*items = batchItems{links: make([]admin.NewLink, 0, min(bytes.Count(b, []byte("{")), admin.MaxBatchItems)), malformed: map[int]error{}}
	b = bytes.Clone(b) // which the items keep
	decoder := json.NewDecoder(bytes.NewReader(b))
	decoder.DisallowUnknownFields()
	if token, err := decoder.Token(); err != nil || token != json.Delim('[') {
		return errors.New("items must be an array")
	}
	schema := huma.NewModelValidator() // which makes the schema once, for the first item that needs it
	for i := 0; decoder.More(); i++ {
		if i == admin.MaxBatchItems {
			return fmt.Errorf("items has more than the limit of %d", admin.MaxBatchItems)
		}
		items.links = append(items.links, admin.NewLink{})
		l, start := &items.links[i], decoder.InputOffset()
		err := decoder.Decode(l)
		if l.Sent = bytes.TrimLeft(b[start:decoder.InputOffset()], ", \t\r\n"); err != nil {
			*l, items.malformed[i] = admin.NewLink{}, describe(schema, l.Sent)
		}
	}
	return nil
}

// describe names what is wrong with an item. It asks the schema, since the decoder's errors have no field.
func describe(schema *huma.ModelValidator, item []byte) error {
	var value any
	_ = json.Unmarshal(item, &value) // the whole body is JSON
	for _, err := range schema.Validate(reflect.TypeFor[admin.NewLink](), value) {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok && detail.Location != "" {
			return service.Invalid(fmt.Sprintf("%.80s", detail.Location), "%s", detail.Message)
		}
	}
	return service.Invalid("item", "is not a link as a create takes it")
}

func (batchItems) Schema(registry huma.Registry) *huma.Schema {
	return &huma.Schema{
		Type: huma.TypeArray, MaxItems: new(admin.MaxBatchItems),
		Items: registry.Schema(reflect.TypeFor[admin.NewLink](), true, ""),
	}
}

// batchAnswer is a link, or an object with only an error.
type batchAnswer struct {
	*admin.Link
	Error *huma.ErrorModel `json:"error,omitempty"`
}

func (batchAnswer) Schema(registry huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		registry.Schema(reflect.TypeFor[admin.Link](), true, ""),
		{
			Type: huma.TypeObject, Required: []string{"error"},
			Properties: map[string]*huma.Schema{"error": registry.Schema(reflect.TypeFor[huma.ErrorModel](), true, "")},
		},
	}}
}

// TransformSchema hides that of the link.
func (batchAnswer) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema { return schema }
