package service

import (
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/docstore"
	"github.com/crosswalk/crosswalk/internal/handler"
)

// Handlers returns the handlers that the configuration asks for. The document store takes every other type.
func Handlers(cfg *config.Config) (*handler.Registry, error) {
	handlers := &handler.Registry{Default: docstore.Handler()}
	for typ, t := range cfg.Types {
		if t.Deferrable == nil {
			continue
		}
		h := docstore.Handler()
		h.Deferrable = *t.Deferrable
		if err := handlers.Register(typ, h); err != nil {
			return nil, err
		}
	}
	return handlers, nil
}
