package systemops

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/handler/webhook"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/index/search"
	"github.com/crosswalk/crosswalk/internal/intake/hook"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/schema"
)

// Checked is the result of one check.
type Checked struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Problem says what to mend.
	Problem string `json:"problem,omitempty"`
	// Note says what is likely a mistake, though the check has passed.
	Note string `json:"note,omitempty"`
}

type checks []Checked

func (c *checks) add(name string, err error) (ok bool) {
	r := Checked{Name: name, OK: err == nil}
	if err != nil {
		r.Problem = err.Error()
	}
	*c = append(*c, r)
	return r.OK
}

const checkTimeout = 5 * time.Second

// Check tries the environment's file, or else the configuration in force, and each of its connections. It changes nothing.
// Of a faulty file, it tries the entries that are sound.
func Check(ctx context.Context, offline bool) []Checked {
	cfg, err := config.LoadPartly()
	if offline {
		if !cfg.HasFile() {
			err = errors.Join(err, errors.New("name the file in CROSSWALK_CONFIG"))
		}
		return checkFile(cfg, err)
	}
	return check(ctx, ops.OwnOrInForce(ctx, cfg), err)
}

// Check tries the configuration that is in use.
func (o *Ops) Check(ctx context.Context) []Checked { return check(ctx, o.Config, nil) }

// checkRules finds the faults that reading the file does not.
func checkRules(cfg *config.Config) error {
	return errors.Join(search.CheckWorklists(&cfg.Index), checkConsumers(cfg))
}

func checkFile(cfg *config.Config, faults error) (c checks) {
	c.add("configuration", errors.Join(faults, checkRules(cfg)))
	c.mappings(cfg)
	return c
}

func check(ctx context.Context, cfg *config.Config, faults error) []Checked {
	c := checkFile(cfg, faults)
	c.database(ctx, cfg, faults == nil)
	c.add("Temporal", checkTemporal(ctx, cfg))
	c.add("HTTP API", checkHTTP(cfg))
	for _, typ := range slices.Sorted(maps.Keys(cfg.Types)) {
		if cfg.Types[typ].Webhook != nil {
			e, err := webhook.New(cfg, typ)
			if err == nil {
				err = checkEndpoint(ctx, e.URL)
			}
			c.add("webhook for "+typ, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Feed.Targets)) {
		if cfg.Feed.Targets[name].API != nil {
			c.apiTarget(ctx, cfg, name)
			continue
		}
		_, idErr := outbound.Consumer(cfg, nil)
		sender, err := outbound.NewSender(cfg, name)
		if err == nil {
			err = checkEndpoint(ctx, sender.URL)
		}
		c.add("target "+name, errors.Join(idErr, err))
	}
	c.brokers(ctx, cfg)
	for _, name := range slices.Sorted(maps.Keys(cfg.HTTP.Hooks)) {
		_, err := hook.New(cfg, name)
		c.add("hook "+name, err)
	}
	return c
}

func (c *checks) brokers(ctx context.Context, cfg *config.Config) {
	for _, kind := range append(slices.Clone(setup.Brokers), source.Kind) {
		for _, name := range slices.Sorted(kind.Entries(cfg)) {
			r, err := kind.Open(cfg, name)
			if err == nil {
				// PostgreSQL has a check of its own.
				r.Pool, _ = pg.Open(ctx, cfg.DatabaseURL, 1)
				if err = r.Try(ctx); r.Pool != nil {
					r.Pool.Close()
				}
			}
			c.add(kind.Title+" "+name, err)
		}
	}
}

func (c *checks) mappings(cfg *config.Config) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Mappings)) {
		m := cfg.Mappings[name]
		for _, note := range m.Notes() {
			*c = append(*c, Checked{Name: "mapping " + name, OK: true, Note: note})
		}
	}
}

func (c *checks) database(ctx context.Context, cfg *config.Config, sound bool) {
	pool, err := pg.Open(ctx, cfg.DatabaseURL, 1)
	if err != nil {
		c.add("PostgreSQL", err)
		return
	}
	defer pool.Close()
	c.add("PostgreSQL", schema.Check(ctx, pool))
	for _, typ := range slices.Sorted(maps.Keys(cfg.Types)) {
		if t := cfg.Types[typ].Table; t != nil {
			_, err := table.Handler(ctx, pool, typ, t)
			if c.add("table for "+typ, errors.Join(err, table.CheckCommas(ctx, pool, cfg, typ))) {
				missing, _ := table.MissingEmailIndexes(ctx, pool, typ, t) // The table has just been found sound.
				for _, index := range missing {
					(*c)[len(*c)-1].Note = "matching needs an index, which a worker makes if its role owns the table: " + index.SQL()
				}
				c.watches(ctx, pool, cfg, typ)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Feed.Consumers)) {
		if function := cfg.Feed.Consumers[name].Call; function != "" {
			c.add("consumer "+name, checkFunction(ctx, pool, function))
		}
	}
	if sound && cfg.HasFile() {
		c.againstInForce(ctx, pool, cfg)
	}
	// A database that has not been migrated has no map.
	if err := checkMap(ctx, pool, cfg); pg.Code(err) != pg.UndefinedTable {
		c.add("id map", err)
	}
}

// againstInForce has a row only if there is something to say.
func (c *checks) againstInForce(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config) {
	const name = "configuration in force"
	// A database that has not been migrated has none.
	inForce, _ := revision.InForce(ctx, pool)
	err := pg.InTx(pg.Fenced(ctx, nil), pool, func(tx pgx.Tx) error { return revision.CheckStranding(ctx, tx, cfg, inForce, nil, false) })
	if errors.Is(err, revision.ErrRefused) {
		c.add(name, err)
	} else if followed, err := revision.Follow(ctx, pool, cfg); err == nil && len(followed.Unlike) > 0 {
		*c = append(*c, Checked{Name: name, OK: true, Note: "the file differs from it in " + config.Paths(followed.Unlike)})
	}
}

func checkConsumers(cfg *config.Config) (err error) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Feed.Consumers)) {
		err = errors.Join(err, feed.Check(setup.Consumer(name, cfg.Feed.Consumers[name])))
	}
	return err
}

func checkFunction(ctx context.Context, db pg.DB, name string) error {
	fits, err := pg.Column[bool](ctx, db, `
		select has_function_privilege(oid, 'execute') and prokind = 'f' and pronargs > 0 and pronargs - pronargdefaults <= 1
		from pg_proc where oid = to_regproc($1)`, name)
	if err != nil || slices.Contains(fits, true) {
		return err
	}
	return fmt.Errorf("create one function named %s that takes the page as json, and let the role execute it", name)
}

// checkMap finds the ids that messages lose without the configuration saying so.
func checkMap(ctx context.Context, db pg.DB, cfg *config.Config) error {
	rules := cfg.Rules()
	rules.Placeholders = nil
	found, err := identity.Placeholders(ctx, db, rules, listedJoins)
	err = errors.Join(err, repair.CheckForms(ctx, db, rules.Forms))
	for _, p := range found {
		err = errors.Join(err, fmt.Errorf("%s, and is dropped from messages; list it under systems.%s.real_ids "+
			"if it is a real id, or else take it off with starter ids unlink", p, p.System))
	}
	return err
}

// checkHTTP does not listen, since a worker may be doing so.
func checkHTTP(cfg *config.Config) error {
	_, err := cfg.Tokens()
	_, proxyErr := cfg.HTTP.ProxySecret()
	return errors.Join(err, proxyErr, checkAddress("HTTP", cfg.HTTPAddress), checkAddress("HOOK", cfg.HookAddress))
}

func checkAddress(kind, address string) error {
	if address == "" || address == "off" {
		return nil
	}
	if _, err := net.ResolveTCPAddr("tcp", address); err != nil {
		return fmt.Errorf("write CROSSWALK_%s_ADDRESS as HOST:PORT, or off: %w", kind, err)
	}
	return nil
}

func checkTemporal(ctx context.Context, cfg *config.Config) error {
	c, err := cluster.New(&cfg.Settings, slog.New(slog.DiscardHandler), nil)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if err := c.Ping(ctx); err != nil {
		return fmt.Errorf("cannot use the namespace %s at %s (start devstack, or set CROSSWALK_TEMPORAL_*): %w",
			c.Namespace, cfg.TemporalAddress, err)
	}
	return c.Check(ctx)
}
