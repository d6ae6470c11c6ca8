package admin

import (
	"encoding/json"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
)

// Optional is a field that tells absent from null.
type Optional[T any] struct {
	Present bool
	Value   *T // nil for null
}

// Set returns a field that is present. It is null if value is nil.
func Set[T any](value *T) Optional[T] { return Optional[T]{Present: true, Value: value} }

// Or returns nil for an absent field, fallback for null, and else the value.
func (o Optional[T]) Or(fallback T) *T {
	if o.Present && o.Value == nil {
		return &fallback
	}
	return o.Value
}

// MarshalJSON implements [json.Marshaler]. The omitzero option leaves out an absent field.
func (o Optional[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.Value) }

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Optional[T]) UnmarshalJSON(b []byte) error {
	o.Present = true
	return json.Unmarshal(b, &o.Value)
}

// Schema implements [huma.SchemaProvider].
func (Optional[T]) Schema(registry huma.Registry) *huma.Schema {
	schema := huma.SchemaFromType(registry, reflect.TypeFor[T]())
	schema.Nullable = true
	return schema
}
