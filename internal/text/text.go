// Package text reads the files that people write.
package text

import (
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a file as other systems' editors save it too: with a byte-order
// mark, in UTF-16, or with other line ends.
func ReadFile(path string) (string, error) {
	b, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	b, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), b)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(b)), err
}
