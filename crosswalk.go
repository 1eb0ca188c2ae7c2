// Package crosswalk receives messages about business objects from systems that each use their own
// identifiers. It finds the one local object that a message is about, learns the identifiers that it
// did not know, holds the message until what it refers to is there, and runs its handler once.
//
// A program registers a [Handler] for each type with a [Worker], and runs it. Messages come from
// the starter command, or from a [Client]. The folder docs holds the manual.
package crosswalk

import "github.com/crosswalk/crosswalk/internal/config"

// Settings has a field for each CROSSWALK_* variable. Get one from [SettingsFromEnv], which fills
// in the defaults, and change what you need.
type Settings = config.Settings

// SettingsFromEnv reads the CROSSWALK_* variables.
func SettingsFromEnv() (Settings, error) { return config.FromEnv() }
