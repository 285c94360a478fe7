level: all_beside_inventory
shared: all_beside_inventory
