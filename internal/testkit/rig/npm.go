package rig

import (
	"fmt"
	"os"
)

// NPM returns the folder in which npm has installed some packages, which its error names.
func NPM(packages string) (string, error) {
	folder := os.Getenv("ATAJO_NPM")
	if folder == "" {
		return "", fmt.Errorf("ATAJO_NPM must name a folder in which npm has installed %s, as .ci/run does", packages)
	}
	return folder, nil
}
