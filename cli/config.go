package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"

	"atajo/internal/sys/text"
	"atajo/internal/trust"
)

// configFile is a flag that makes a TOML file the source of other flags. The
// command line beats the environment, which beats the file.
type configFile string

// BeforeResolve is kong's hook for adding a source of values.
func (configFile) BeforeResolve(command *kong.Context, trace *kong.Path) error {
	path, _ := command.FlagValue(trace.Flag).(configFile)
	if path == "" {
		return nil
	}
	settings, err := readConfig(string(path), flagNames(command.Model))
	if err != nil {
		return err
	}
	command.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		value := settings[configKey(flag)]
		if value == nil || hasVariable(flag) {
			return nil, nil
		}
		if err := checkValue(flag, value); err != nil {
			return nil, fmt.Errorf("the key %s in %s: %w", configKey(flag), path, err)
		}
		return value, nil
	}))
	return nil
}

// checkValue tries a value of the file, since the parser's own error would not name the file.
func checkValue(flag *kong.Flag, value any) error {
	if _, list := value.([]any); list && !flag.IsCumulative() {
		return errors.New("it takes one value, and not a list")
	}
	err := flag.Parse(kong.Scan().PushTyped(value, kong.FlagValueToken), reflect.New(flag.Target.Type()).Elem())
	return errors.Unwrap(err) // without the flag's name, which the parser adds
}

func readConfig(path string, flags map[string]bool) (map[string]any, error) {
	contents, err := text.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document map[string]any
	if err := toml.Unmarshal([]byte(contents), &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return nil, fmt.Errorf(`%s, line %d: %w; a setting is key = "text", key = 5 or key = ["a", "b"]`, path, line, err)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	settings := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		if _, table := document[key].(map[string]any); table || !flags[name] {
			return nil, fmt.Errorf("%s: %q is not a flag; keys are flag names, with no sections and no secrets", path, key)
		}
		if settings[name] != nil {
			return nil, fmt.Errorf("%s: %q is set twice", path, name)
		}
		settings[name] = asTyped(document[key])
	}
	return settings, nil
}

// configKey is a flag's variable, spelled as flags are.
func configKey(flag *kong.Flag) string {
	if len(flag.Envs) == 0 {
		return flag.Name
	}
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(flag.Envs[0], "ATAJO_")), "_", "-")
}

// asTyped returns a value of the file as the command line would have it.
func asTyped(value any) any {
	switch value := value.(type) {
	case []any:
		return value
	case time.Time:
		return value.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

func flagNames(model *kong.Application) map[string]bool {
	names := map[string]bool{}
	_ = kong.Visit(model, func(node kong.Visitable, next kong.Next) error { // no visitor here fails
		if flag, ok := node.(*kong.Flag); ok {
			names[configKey(flag)] = true
		}
		return next(nil)
	})
	return names
}

// secret returns a variable's value, or the contents of the file that its _FILE
// form names, or "". Secrets have no flags, because others can read arguments.
func secret(name string) (string, error) {
	value, path := os.Getenv(name), os.Getenv(name+"_FILE")
	if value != "" && path != "" {
		return "", fmt.Errorf("both %s and %s_FILE are set; keep one", name, name)
	}
	if path != "" {
		var err error
		if value, err = text.ReadFile(path); err != nil {
			return "", fmt.Errorf("%s_FILE: %w", name, err)
		}
	}
	value = strings.TrimSpace(value)
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' }) || path != "" && value == "" {
		return "", fmt.Errorf("%s must be one line of text", name)
	}
	return value, nil
}

// strongSecret is secret for one that the operator makes up.
func strongSecret(name string) (string, error) {
	value, err := secret(name)
	if err == nil && value != "" && len(value) < trust.MinSecret {
		err = fmt.Errorf("%s has %d characters and needs %d or more; make one with: openssl rand -hex 32", name, len(value), trust.MinSecret)
	}
	return value, err
}

// source is where a flag's value came from. A later one beats an earlier one.
type source int

const (
	fromNowhere source = iota
	fromFile
	fromVariable
	fromCommandLine
)

func sourceOf(line *kong.Context, name string) source {
	for _, step := range line.Path {
		if step.Flag != nil && step.Flag.Name == name {
			if step.Resolved {
				return fromFile
			}
			return fromCommandLine
		}
	}
	if slices.ContainsFunc(line.Flags(), func(flag *kong.Flag) bool { return flag.Name == name && hasVariable(flag) }) {
		return fromVariable
	}
	return fromNowhere
}

// refuseEmpty is for commands that would do harm if a script's unset variable passed for a flag that was left out.
func refuseEmpty(line *kong.Context) error {
	for _, step := range line.Path {
		if step.Flag != nil && !step.Resolved && fmt.Sprint(line.FlagValue(step.Flag)) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", step.Flag.Name)
		}
	}
	return nil
}

func hasVariable(flag *kong.Flag) bool {
	return slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" })
}

// resolveConflicts unsets each flag whose "conflicts" tag names one with a stronger source, so that
// an exported ATAJO_JSON gives way to --csv. The command refuses two from one source.
func resolveConflicts(line *kong.Context) {
	for _, flag := range line.Flags() {
		other := flag.Tag.Get("conflicts")
		if sourceOf(line, other) > sourceOf(line, flag.Name) && valuesOf(line)[other] != false {
			flag.Target.SetZero()
		}
	}
}
