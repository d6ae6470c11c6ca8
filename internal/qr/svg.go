package qr

import "fmt"

// svgScale is the pixels across a module where nothing else sizes the image.
const svgScale = 8

// SVG returns an image that scales to any size. It holds only shapes, never the
// text itself, so it is safe to put inside a page.
func SVG(text string) ([]byte, error) {
	s, err := encode(text)
	if err != nil {
		return nil, err
	}
	file := fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[1]d" viewBox="0 0 %[2]d %[2]d" shape-rendering="crispEdges">`+
			`<rect width="%[2]d" height="%[2]d" fill="#fff"/><path fill="#000" d="`,
		svgScale*s.side(), s.side())
	return append(s.appendPath(file), "\"/></svg>\n"...), nil
}

// appendPath adds a rectangle for each run of dark modules. They form one path,
// because separate shapes show seams when scaled.
func (s symbol) appendPath(b []byte) []byte {
	for y, row := range s {
		for x := 0; x < len(row); x++ {
			start := x
			for x < len(row) && row[x] {
				x++
			}
			if run := x - start; run > 0 {
				b = fmt.Appendf(b, "M%d %dh%dv1h-%dz", quietZone+start, quietZone+y, run, run)
			}
		}
	}
	return b
}
