//! A shop that sells one item. All money is in cents.

const TAX_PERCENT: u32 = 20;

pub struct Shop {
    pub price: u32,
    pub stock: u32,
}

#[derive(Debug, PartialEq)]
pub struct OutOfStock;

/// Children under 12 pay half. From 65 on, a quarter is taken off.
pub fn discounted(price: u32, age: u32) -> u32 {
    if age < 12 {
        price / 2
    } else if age >= 65 {
        price - price / 4
    } else {
        price
    }
}

pub fn with_tax(price: u32) -> u32 {
    price + price * TAX_PERCENT / 100
}

impl Shop {
    /// Returns what the customer pays.
    pub fn sell(&mut self, quantity: u32, age: u32) -> Result<u32, OutOfStock> {
        if quantity > self.stock {
            return Err(OutOfStock);
        }
        self.stock -= quantity;
        Ok(with_tax(discounted(self.price * quantity, age)))
    }
}
