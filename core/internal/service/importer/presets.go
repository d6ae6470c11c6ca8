package importer

import (
	"context"
	"errors"
	"strings"

	"atajo/core/internal/service"
	"atajo/core/internal/service/links"
	"atajo/core/internal/state"
	"atajo/internal/export"
)

// exportPresets comes after the links, since it is they that give an import's new workspaces their domains.
func exportPresets(r *state.Reader, head state.Head, only *uint32, write func(*export.Line) error) error {
	for id := range head.LastWorkspace + 1 {
		if only != nil && id != *only {
			continue
		}
		presets, err := r.Presets(id)
		for i := 0; i < len(presets) && err == nil; i++ {
			v := presets[i].Values
			preset := export.Preset{Name: presets[i].Name, Source: v[0], Medium: v[1], Campaign: v[2], Term: v[3], Content: v[4]}
			err = write(&export.Line{Format: export.Format, Workspace: head.Workspaces[id].Name, Preset: &preset})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// preset replaces one of the same name only in an import that overwrites.
func (im *Import) preset(ctx context.Context, workspace string, asked *export.Preset) error {
	preset, err := links.CleanPreset(im.principal.Workspace, asked.Name, [5]string{asked.Source, asked.Medium, asked.Campaign, asked.Term, asked.Content})
	if err != nil {
		return err
	}
	if err := im.service.db.RequireLevel(ctx, 2); err != nil {
		return service.Invalid("preset", "%w", err)
	}
	if workspace = strings.TrimSpace(workspace); workspace != "" {
		im.workspaces.refresh()
		if preset.Workspace, err = im.workspaces.byName(ctx, workspace); err != nil {
			return err
		}
	}
	err = im.service.db.Read(ctx, func(r *state.Reader) error {
		there, err := r.Preset(preset.Workspace, preset.Name)
		if err == nil && there.Values != preset.Values && !im.query.Overwrite {
			return service.Invalid("preset", "%w", errOtherSettings)
		}
		return err
	})
	if err != nil && !errors.Is(err, state.ErrNoPreset) {
		return err
	}
	if im.query.DryRun {
		return nil
	}
	_, err = im.service.db.ProposeAs(ctx, im.principal, state.Command{SetPreset: &preset})
	return err
}
