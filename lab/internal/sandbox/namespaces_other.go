//go:build !linux

package sandbox

import (
	"errors"
	"syscall"
)

func namespaces() (*syscall.SysProcAttr, error) {
	return nil, errors.New("the lab runs real add-ons only on Linux")
}
