package core

import (
	"net/http"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
)

func TestPresets(t *testing.T) {
	c := startAlone(t)
	ask(t, c, "POST", "/presets", object{"name": "News", "source": "news & more", "medium": "email"})
	made := decoded[admin.Link](t, ask(t, c, "POST", "/urls", object{
		"longUrl": "https://example.com/?utm_medium=old&utm_term=own#top", "customAlias": "a", "utmPreset": "news",
		"rules": []object{{"devices": []string{"mobile"}, "longUrl": "https://example.com/m"}},
	}))
	if made.LongURL != "https://example.com/?utm_medium=email&utm_term=own&utm_source=news+%26+more#top" || made.Rules[0].URL != "https://example.com/m?utm_source=news+%26+more&utm_medium=email" {
		t.Errorf("the link is %+v", made.Options)
	}
	ask(t, c, "POST", "/presets", object{"name": "NEWS", "medium": "print"})
	edited := decoded[admin.Link](t, ask(t, c, "PATCH", "/urls/a", object{"utmPreset": "news"}))
	if edited.Rules[0].URL != "https://example.com/m?utm_source=news+%26+more&utm_medium=print" {
		t.Errorf("the edited link is %+v", edited.Options)
	}
	if list := decoded[admin.PresetList](t, ask(t, c, "GET", "/presets", nil)); len(list.Items) != 1 || list.Items[0] != (admin.Preset{Name: "NEWS", Medium: "print"}) {
		t.Errorf("the presets are %+v", list)
	}
	file := ask(t, c, "GET", "/export", nil)
	ask(t, c, "POST", "/presets", object{"name": "news", "term": "other"})
	for _, step := range [][2]string{{"", "other"}, {"?overwrite=true&dryRun=true", "other"}, {"?overwrite=true", "print"}} {
		ask(t, c, "POST", "/import"+step[0], file)
		must.Contain(t, string(ask(t, c, "GET", "/presets", nil)), step[1])
	}
	ask(t, c, "DELETE", "/presets/news", nil)
	if reply := try(t, c, localKey, "POST", "/urls", `{"longUrl":"https://example.com/","utmPreset":"news"}`); reply.Code != http.StatusNotFound {
		t.Errorf("a preset that was removed gives %d %s", reply.Code, reply.Body)
	}
}

func TestAnImportMakesAWorkspaceThatHasOnlyPresets(t *testing.T) {
	from, to := startAlone(t), startAlone(t)
	ask(t, from, "POST", "/workspaces", object{"name": "bare"})
	ask(t, from, "POST", "/presets", object{"name": "News", "medium": "email", "workspace": "bare"})
	file := ask(t, from, "GET", "/export", nil)
	for _, query := range []string{"?dryRun=true", ""} {
		if reply := try(t, to, localKey, "GET", "/workspaces/bare", ""); reply.Code != http.StatusNotFound {
			t.Errorf("before the import: %d %s", reply.Code, reply.Body)
		}
		must.Contain(t, string(ask(t, to, "POST", "/import"+query, file)), `"bare"`)
	}
	if again := ask(t, to, "GET", "/export", nil); string(again) != string(file) {
		t.Errorf("got %s, want %s", again, file)
	}
}
