# A CRM and an ERP feed a shop's tables. README.md walks through it.

types:
  customer:
    choose: {default: last, fields: {credit_limit: [ERP]}}
    table:
      name: customers
      match: [vat]
      columns:
        name: {path: name, sources: {ERP: NAME1}}
        vat: vat
        city: address.city
        credit_limit: credit_limit
  product:
    table:
      name: products
      columns: {name: name}
  order:
    table:
      name: orders
      columns:
        customer_id: {ref: customer}
        placed_on: date
      children:
        - name: order_lines
          parent: order_id
          rows: items
          position: line
          columns:
            product_id: {ref: products, type: product}
            quantity: qty

mappings:
  erp-customers:
    format: csv
    source: ERP
    type: customer
    ids: {ERP: KUNNR}
    decimal: ","
    data:
      NAME1: NAME1
      vat: STCEG
      credit_limit: {from: KLIMK, as: number}
  erp-orders:
    format: json
    source: ERP
    type: order
    message_id: event
    ids: {ERP: number}
    refs:
      customer: {ids: {ERP: buyer}}
      products: {type: product, each: items, ids: {PIM: sku}}
