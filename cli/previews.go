package cli

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"strings"

	"atajo/internal/admin"
	"atajo/internal/link"
)

type previewCommand struct {
	linkArgument
	Fill        bool    `env:"ATAJO_PREVIEW_FILL" help:"Have the core read it from the link's destination."`
	Title       *string `env:"ATAJO_PREVIEW_TITLE" placeholder:"TEXT" help:"Its title."`
	Description *string `env:"ATAJO_PREVIEW_DESCRIPTION" placeholder:"TEXT" help:"Its description."`
	Image       *string `env:"ATAJO_PREVIEW_IMAGE" placeholder:"FILE|URL" help:"A JPEG, PNG, GIF or WebP, of which Atajo stores a thumbnail."`
	Remove      bool    `env:"ATAJO_PREVIEW_REMOVE" help:"Remove all of it."`
	changeFlags
}

func (*previewCommand) Help() string {
	return `Only what is given changes, and an empty value, such as --image "", removes that part.`
}

func (p *previewCommand) Run(ctx context.Context, c console) error {
	var l admin.Link
	err := p.call(ctx, http.MethodGet, p.path("", nil), nil, &l)
	preview, within := l.Preview, workspaceFlag{l.Workspace}
	if p.Remove {
		preview = link.Preview{}
	}
	if p.Fill && err == nil {
		err = about(l.LongURL, p.call(ctx, http.MethodPost, within.at("/previews"), admin.PreviewSource{URL: l.LongURL}, &preview))
	}
	preview = link.Preview{Title: *cmp.Or(p.Title, &preview.Title), Description: *cmp.Or(p.Description, &preview.Description), Image: *cmp.Or(p.Image, &preview.Image)}
	if p.Image != nil && err == nil {
		preview.Image, err = p.image(ctx, within, *p.Image)
	}
	var edited admin.Link
	if preview != l.Preview && err == nil {
		err = p.change(ctx, c, http.MethodPatch, p.path("", nil), map[string]any{"preview": preview}, &edited)
		l = edited
	}
	if err != nil {
		return err
	}
	return c.print(p.JSON, l, func(w io.Writer) { printLink(w, l) })
}

// image returns what the API takes for a flag that names an image: a URL or nothing as it is, and for a file the ID of its upload.
func (f clientFlags) image(ctx context.Context, within workspaceFlag, flag string) (string, error) {
	if flag == "" || strings.Contains(flag, "://") {
		return flag, nil
	}
	original, err := os.ReadFile(flag)
	if err != nil {
		return "", err
	}
	response, err := f.sendBody(ctx, http.MethodPost, within.at("/images"), bytes.NewReader(original))
	if err != nil {
		return "", about(flag, err)
	}
	var image admin.Image
	err = readReply(response, &image)
	return image.ID, err
}

type deadLinksCommand struct {
	On *bool `env:"ATAJO_DEAD_LINKS_ON" negatable:"off" help:"Have the leader request the destination of each active link, again and again, or stop that."`
	clientFlags
}

func (d *deadLinksCommand) Run(ctx context.Context, c console) error {
	method, message := http.MethodGet, any(nil)
	if d.On != nil {
		method, message = http.MethodPatch, admin.DestinationChecks{Enabled: *d.On}
	}
	return printReply(ctx, c, d.clientFlags, method, "/destination-checks", message, func(w io.Writer, checks admin.DestinationChecks) {
		field(w, "Checks", map[bool]string{true: `on; "atajo list --dead" shows what they find`, false: "off"}[checks.Enabled])
		field(w, "Latest pass", instant(checks.FinishedAt))
	})
}
