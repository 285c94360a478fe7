level: db_beside_inventory
