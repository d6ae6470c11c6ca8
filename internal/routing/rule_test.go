package routing

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestCleanRulesNormalisesACopy(t *testing.T) {
	given := []Rule{{
		Devices: []string{"Mobile", " mobile "}, Systems: []string{"iOS", "macOS"}, Countries: []string{"br", "XK"},
		Languages: []string{"PT_br", "zh-hant", "es-419", "no", "tl", "pt-BR"}, URL: " as given",
	}}
	want := []Rule{{
		Devices: []string{"mobile"}, Systems: []string{"ios", "macos"}, Countries: []string{"BR", "XK"},
		Languages: []string{"pt-BR", "zh-Hant", "es-419", "no", "tl"}, URL: " as given",
	}}
	if got, err := CleanRules(given); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if given[0].Devices[0] != "Mobile" {
		t.Error("the caller's rules changed")
	}
}

func TestRefusedRules(t *testing.T) {
	good := Rule{Devices: []string{"mobile"}, URL: target}
	languages := func(tags ...string) Rule { return Rule{Languages: tags, URL: target} }
	countries := func(codes ...string) Rule { return Rule{Countries: codes, URL: target} }
	for want, rules := range map[error][]Rule{
		errNoCondition: {{URL: target}, {Devices: []string{}, URL: target}},
		errNoURL:       {{Devices: []string{"mobile"}}},
		errDevice:      {{Devices: []string{"phone"}, URL: target}, {Devices: []string{""}, URL: target}},
		errSystem:      {{Systems: []string{"iphone"}, URL: target}},
		errCountry:     {countries("uk"), countries("BR", "EU"), countries("ZZ"), countries("BRA"), countries("")},
		errLanguage:    {languages(""), languages("*"), languages("english"), languages("jp"), languages("und"), languages("x-own"), languages("en-u-co-phonebk"), languages("en,de")},
		errTooMany:     {languages(slices.Repeat([]string{"en"}, maxValues+1)...), countries(slices.Repeat([]string{"BR"}, maxCountries+1)...)},
	} {
		for _, rule := range rules {
			if _, err := CleanRules([]Rule{good, rule}); !errors.Is(err, want) || !strings.HasPrefix(err.Error(), "rule 2: ") {
				t.Errorf("%+v: got %v, want %v", rule, err, want)
			}
		}
	}
	if _, err := CleanRules([]Rule{countries("UK")}); err == nil || !strings.Contains(err.Error(), "GB") {
		t.Errorf("UK: got %v, want a pointer to GB", err)
	}
	if _, err := CleanRules(slices.Repeat([]Rule{good}, maxRules)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := CleanRules(slices.Repeat([]Rule{good}, maxRules+1)); !errors.Is(err, errTooMany) {
		t.Errorf("past the limit: got %v", err)
	}
}
