package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"atajo/internal/agent"
	"atajo/internal/geoip"
)

// These bound the work of a visit.
const (
	maxRules     = 32
	maxCountries = 256
	maxValues    = 32 // in any other condition
)

// Reasons to refuse rules or a split.
var (
	errTooMany     = errors.New("too many")
	errNoCondition = errors.New("has no condition; give devices, systems, countries or languages")
	errNoURL       = errors.New("has no longUrl")
	errDevice      = errors.New("is not a device")
	errSystem      = errors.New("is not a system")
	errCountry     = errors.New("is not a country code")
)

// Rule sends the visitors who meet all of its conditions to a URL. An empty
// list sets no condition.
type Rule struct {
	Devices   []string `json:"devices,omitempty" doc:"Any of desktop, mobile and tablet"`
	Systems   []string `json:"systems,omitempty" doc:"Any of android, chromeos, harmonyos, ios, linux, macos and windows"`
	Countries []string `json:"countries,omitempty" doc:"ISO 3166-1 alpha-2 codes, such as BR or GB"`
	Languages []string `json:"languages,omitempty" doc:"BCP 47 tags; pt also fits a visitor who asks for pt-BR"`
	URL       string   `json:"longUrl" doc:"Where a visitor who meets every condition goes"`
	Number    uint16   `json:"number,omitempty" level:"2" doc:"Its name in statistics, if that is not its position from 1. An edit fills it in"`
}

// Conditions returns the rule's conditions as people write them, such as "system=ios country=DE,AT".
func (r Rule) Conditions() string {
	var words []string
	for i, values := range [][]string{r.Devices, r.Systems, r.Countries, r.Languages} {
		if len(values) > 0 {
			words = append(words, []string{"device=", "system=", "country=", "language="}[i]+strings.Join(values, ","))
		}
	}
	return strings.Join(words, " ")
}

// CleanRules returns a copy of rules as they are stored, with each value in its
// usual letter case and without repeats, or the first reason to refuse them.
// Cleaning the URLs is left to the caller.
func CleanRules(rules []Rule) ([]Rule, error) {
	// The counts come first, since they bound the cleaning too.
	if err := checkEach(rules, Rule.checkShape); err != nil {
		return nil, err
	}
	var cleaned []Rule
	for i, rule := range rules {
		var errs [4]error
		rule.Devices, errs[0] = cleanValues(rule.Devices, cleanDevice)
		rule.Systems, errs[1] = cleanValues(rule.Systems, cleanSystem)
		rule.Countries, errs[2] = cleanValues(rule.Countries, cleanCountry)
		rule.Languages, errs[3] = cleanValues(rule.Languages, cleanLanguage)
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		cleaned = append(cleaned, rule)
	}
	return cleaned, nil
}

// checkRules reports whether this release can follow stored rules.
func checkRules(rules []Rule) error {
	return checkEach(rules, func(r Rule) error {
		return cmp.Or(r.checkShape(), checkKnown(r.Devices, agent.Devices(), errDevice), checkKnown(r.Systems, systems(), errSystem))
	})
}

func checkEach(rules []Rule, check func(Rule) error) error {
	if len(rules) > maxRules {
		return tooMany("rules", len(rules), maxRules)
	}
	for i, rule := range rules {
		if err := check(rule); err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	return nil
}

func (r Rule) checkShape() error {
	longest := max(len(r.Devices), len(r.Systems), len(r.Languages))
	switch {
	case longest == 0 && len(r.Countries) == 0:
		return errNoCondition
	case longest > maxValues:
		return tooMany("values in one condition", longest, maxValues)
	case len(r.Countries) > maxCountries:
		return tooMany("countries", len(r.Countries), maxCountries)
	case r.URL == "":
		return errNoURL
	}
	return nil
}

func tooMany(what string, count, limit int) error {
	return fmt.Errorf("%w %s: %d, and the limit is %d", errTooMany, what, count, limit)
}

func checkKnown(values, known []string, reason error) error {
	for _, value := range values {
		if !slices.Contains(known, value) {
			return fmt.Errorf("%.40q %w; use one of %s", value, reason, strings.Join(known, ", "))
		}
	}
	return nil
}

func cleanValues(values []string, clean func(string) (string, error)) ([]string, error) {
	var cleaned []string
	for _, value := range values {
		value, err := clean(strings.TrimSpace(value))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(cleaned, value) {
			cleaned = append(cleaned, value)
		}
	}
	return cleaned, nil
}

func systems() []string {
	return []string{agent.Android, agent.ChromeOS, agent.HarmonyOS, agent.IOS, agent.Linux, agent.MacOS, agent.Windows}
}

func cleanDevice(device string) (string, error) {
	device = strings.ToLower(device)
	return device, checkKnown([]string{device}, agent.Devices(), errDevice)
}

func cleanSystem(system string) (string, error) {
	system = strings.ToLower(system)
	return system, checkKnown([]string{system}, systems(), errSystem)
}

func cleanCountry(country string) (string, error) {
	code := strings.ToUpper(country)
	switch {
	case code == "UK":
		return "", fmt.Errorf("%q %w; the United Kingdom is GB", country, errCountry)
	case !geoip.IsCountry(code):
		return "", fmt.Errorf("%.40q %w; use the two letters of ISO 3166-1, such as BR", country, errCountry)
	}
	return code, nil
}
