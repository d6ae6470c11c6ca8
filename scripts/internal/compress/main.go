// Compress writes its input as zstd at the best level, for files that ship in the binary.
package main

import (
	"errors"
	"io"
	"log"
	"os"

	"github.com/klauspost/compress/zstd"
)

func main() {
	out, err := zstd.NewWriter(os.Stdout, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		log.Fatal(err)
	}
	_, err = io.Copy(out, os.Stdin)
	if err := errors.Join(err, out.Close()); err != nil {
		log.Fatal(err)
	}
}
