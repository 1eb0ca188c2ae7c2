package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/devstack/internal/stack"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
)

// The demo's messages. Each # becomes the number of the run, so that every run tells the same story.
const (
	earlyOrder = `{"MessageID": "order-#01", "Source": "ERP", "Type": "order", "Id": [{"SystemID": "ERP", "EntityID": #01}],
		"Refs": {"customer": {"Type": "customer", "Id": [{"SystemID": "CRM", "EntityID": #42}]}}, "Data": {"total": 99.90}}`
	crmCustomer = `{"MessageID": "customer-#42", "Source": "CRM", "Type": "customer", "Id": [{"SystemID": "CRM", "EntityID": #42}],
		"Data": {"name": "Harbour Bakery"}}`
	erpCustomer = `{"MessageID": "debtor-#17", "Source": "ERP", "Type": "customer",
		"Id": [{"SystemID": "ERP", "EntityID": "K-#17"}, {"SystemID": "CRM", "EntityID": #42}], "Data": {"terms": "net 30"}}`
	shopCustomer = `{"MessageID": "signup-#07", "Source": "SHOP", "Type": "customer", "Id": [{"SystemID": "SHOP", "EntityID": #07}],
		"Data": {"email": "orders@bakery.example"}}`
	conflicting = `{"MessageID": "link-#07", "Source": "SHOP", "Type": "customer",
		"Id": [{"SystemID": "SHOP", "EntityID": #07}, {"SystemID": "CRM", "EntityID": #42}]}`
	erpProduct = `{"MessageID": "article-#55", "Source": "ERP", "Type": "demo-product", "Id": [{"SystemID": "ERP", "EntityID": "A-#55"}],
		"Data": {"name": "Rye flour 1150, 25 kg", "price": 18.40, "unit": "sack"}}`
	shopProduct = `{"MessageID": "listing-#55", "Source": "SHOP", "Type": "demo-product",
		"Id": [{"SystemID": "SHOP", "EntityID": "rye-#"}, {"SystemID": "ERP", "EntityID": "A-#55"}],
		"Data": {"name": "Stone-ground rye flour", "price": 19.90}}`
	firstCafe = `{"MessageID": "customer-#50", "Source": "CRM", "Type": "customer", "Id": [{"SystemID": "CRM", "EntityID": #50}],
		"Data": {"name": "Mill Street Café", "city": "Leith"}}`
	secondCafe = `{"MessageID": "customer-#51", "Source": "CRM", "Type": "customer", "Id": [{"SystemID": "CRM", "EntityID": #51}],
		"Data": {"name": "Mill St. Cafe"}}`
	// Each % becomes a digit.
	strandedOrder = `{"MessageID": "order-#1%", "Source": "ERP", "Type": "order", "Id": [{"SystemID": "ERP", "EntityID": #1%}],
		"Refs": {"customer": {"Type": "customer", "Id": [{"SystemID": "CRM", "EntityID": #99}]}}, "Data": {"total": 4%.50}}`
	cutShort = `{"MessageID": "order-#20", "Source": "ERP", "Type": "ord`
)

const demoTarget = "DEMO-WAREHOUSE"

// demoFile is devstack's configuration when it is given none, so that its console can explain the demo's product.
// The type's name is unlike a user's own.
func demoFile() (config.File, error) {
	const rules = `types: {demo-product: {choose: {fields: {price: [ERP, SHOP]}}}}`
	return config.ReadFile("the demo's configuration", strings.NewReader(rules))
}

func runDemo(ctx context.Context, o stack.Options) error {
	fmt.Println("Starting PostgreSQL, Temporal and a worker, with data in", o.Dir)
	running := false
	tell := func(ctx context.Context, cfg *config.Config) error {
		// The story needs the document store, and tells of the failure itself.
		file, err := demoFile()
		if err != nil {
			return err
		}
		cfg.File, cfg.Config, cfg.LogLevel = file, "", slog.LevelError+1
		apart, err := keepApart(ctx, o, cfg)
		if err != nil {
			return err
		}
		withConsole := *cfg
		// A devstack that is running has these addresses.
		cfg.HTTPAddress, cfg.HookAddress = "off", ""
		if err := withWorker(ctx, cfg, tellStory); err != nil || ctx.Err() != nil {
			return err
		}
		fmt.Println()
		if apart {
			fmt.Println("A configuration of yours is in force, so the demo has used a database of its own:", cfg.DatabaseURL)
			return nil
		}
		if !running {
			fmt.Println("The stack stops now, and keeps its data. To look around, start it again with: go run ./devstack")
		}
		return withLink(ctx, &withConsole, signin.Link, func(where string) { fmt.Println(where) })
	}
	err := run(ctx, o, false, tell)
	running = errors.Is(err, stack.ErrRunning)
	if !running {
		return err
	}
	cfg, err := configure(o)
	if err != nil {
		return err
	}
	return tell(ctx, cfg)
}

// keepApart moves the demo to another database if a configuration is in force, which would change the story and get its data.
func keepApart(ctx context.Context, o stack.Options, cfg *config.Config) (bool, error) {
	pool, err := setup.Open(ctx, cfg, 1)
	if err != nil {
		return false, err
	}
	defer pool.Close()
	if inForce, err := revision.Number(ctx, pool); err != nil || inForce == 0 {
		return false, err
	}
	const name = "demo"
	cfg.TaskQueue = name
	cfg.DatabaseURL, err = o.AddDatabase(ctx, name)
	return true, err
}

func tellStory(ctx context.Context, cfg *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	operations, done, err := ops.Open(ctx, cfg, 2)
	if err != nil {
		return err
	}
	defer done()
	s := &story{ops: operations}
	s.chooseRun(ctx)

	s.say("\n1. The ERP sends an order for the CRM's customer #42, who has not arrived yet.")
	order := s.send(ctx, earlyOrder)
	s.expect(ctx, order, status.Waiting)

	s.say("\n2. The customer arrives. A signal wakes the order.")
	s.expect(ctx, s.send(ctx, crmCustomer), status.Done)
	s.expect(ctx, order, status.Done)

	s.say("\n3. The ERP knows that customer as K-#17. Crosswalk finds the same object and learns the identifier.")
	s.expect(ctx, s.send(ctx, erpCustomer), status.Done)
	s.describe(ctx, "ERP", "K-#17")

	s.say("\n4. The shop creates its customer #07, and later says that it is CRM #42. That is a conflict, and it is caught.")
	s.expect(ctx, s.send(ctx, shopCustomer), status.Done)
	s.expect(ctx, s.send(ctx, conflicting), status.Failed)

	s.say("\n5. The ERP and the shop disagree about a product. A rule takes the ERP's price, and the newest name.")
	s.expect(ctx, s.send(ctx, erpProduct), status.Done)
	s.expect(ctx, s.send(ctx, shopProduct), status.Done)

	s.say("\n6. The CRM has one café twice, and the two are merged.")
	first, second := s.send(ctx, firstCafe), s.send(ctx, secondCafe)
	s.expect(ctx, first, status.Done)
	s.expect(ctx, second, status.Done)
	cafe := s.objectOf(ctx, first)
	s.merge(ctx, "customer", cafe, s.objectOf(ctx, second), "The same café, entered twice")

	s.say("\n7. A warehouse refuses that customer. The message to it is set aside, with the reply.")
	s.offer(ctx, "customer", cafe, "a customer needs a postcode")

	s.say("\n8. Three orders wait for a customer who never comes, and a fourth arrives cut short.")
	for _, digit := range []string{"1", "2", "3"} {
		s.expect(ctx, s.send(ctx, strings.ReplaceAll(strandedOrder, "%", digit)), status.Waiting)
	}
	s.expect(ctx, s.deliver(ctx, "order-#20", cutShort), status.Failed)

	s.say("\nSee the first order's wait, signal and steps in the Temporal UI:")
	s.say(fmt.Sprintf("  %s/namespaces/%s/workflows/%s", cfg.TemporalUI, stack.Namespace, url.PathEscape(order)))
	s.say("Ask about the conflict with: go run ./starter show SHOP/link-#07")
	return s.err
}
