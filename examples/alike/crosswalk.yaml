types:
  customer:
    alike:
      fields: {name: person, born: date, street: street, zip: postcode, email: email}
      join: true
      distinct: [ERP]

mappings:
  erp:
    format: csv
    source: ERP
    type: customer
    ids: {ERP: number}
    data: {name: name, born: born, street: street, zip: zip}
  shop:
    format: csv
    source: SHOP
    type: customer
    ids: {SHOP: account}
    data: {name: customer, born: birthday, street: address, zip: postcode, email: email}
