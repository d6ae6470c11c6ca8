package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// evict has the kernel drop a file from its cache.
func evict(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}
